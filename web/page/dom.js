// Makes elements. A string always becomes a text node, so nobody's text can become markup.

export const byId = id => document.getElementById(id);

const isPresent = value => value != null && value !== false;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const shown = new WeakMap();

// Draws only if the data differs from the last, so that focus, a selection or a click under way survives.
export function fillIfChanged(element, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(element) === text) return;
  shown.set(element, text);
  fill(element, draw(data));
}

// Lets one button of a group be pressed at a time, and returns what gives its value.
export function choice(group, onChange) {
  group.addEventListener('click', ({target}) => {
    if (target === group) return;
    for (const button of group.children) button.ariaPressed = String(button === target);
    onChange();
  });
  return () => group.querySelector('[aria-pressed=true]').value;
}
