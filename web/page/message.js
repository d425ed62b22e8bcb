// Shows an error or a notice, with the place in the SQL that it is about.

import {html} from './dom.js';

// The position counts bytes of UTF-8, from 1.
function excerpt(text, position) {
  const reach = 60;
  const at = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, position - 1)).length;
  const lines = text.slice(0, at).split('\n'), before = lines.at(-1), rest = text.slice(at).split('\n', 1)[0];
  const [word] = rest.match(/^("[^"]*"|'[^']*'|[\p{L}\p{N}_.]+|.|)/u);
  return html('pre', {}, html('span', {class: 'muted'}, `line ${lines.length}  `), before.slice(-reach), html('mark', {}, word || ' '), rest.slice(word.length, word.length + reach));
}

export function messageBox(kind, {code, message, detail, hint, where, position}, text) {
  const labelled = (label, value) => value && html('p', {}, html('span', {class: 'muted'}, `${label} `), value);
  return html('div', {class: `message ${kind}`},
    html('p', {}, kind === 'error' && code && html('code', {}, code), html('strong', {}, message)),
    position && excerpt(text, position),
    labelled('Detail', detail), labelled('Where', where), labelled('Hint', hint));
}
