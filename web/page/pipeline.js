// Draws a query's operators as a graph, with an outline round those that are fused.

import {fill, fillIfChanged, html, svg} from './dom.js';
import {bytes, count, counted, lag, roughly} from './format.js';
import {fusedRuns, placesOf} from './layout.js';
import {rate} from './rates.js';

function box({name, steps, state}, {row, lane}) {
  return html('div', {class: 'operator', style: {gridArea: `${row} / ${lane}`}},
    html('header', {}, html('strong', {}, name), html('span', {class: 'rate'})),
    html(name === 'ParDo' ? 'ol' : 'ul', {}, steps.map(step => html('li', {}, step))),
    html('p', {class: `kept ${state?.includes('without bound') ? 'alarming' : ''}`}));
}

function graph(operators) {
  const {places, lanes} = placesOf(operators);
  return html('div', {class: 'graph', style: {gridTemplateColumns: `repeat(${lanes}, minmax(150px, 440px))`}},
    fusedRuns(operators, places).map(({lane, first, last}) =>
      html('div', {class: 'stage', title: 'These take each batch in one pass', style: {gridArea: `${first} / ${lane} / ${last + 1}`}}, html('span', {}, 'fused'))),
    svg('svg', {class: 'edges'}),
    operators.map(operator => box(operator, places.get(operator.id))));
}

// An edge goes down its own lane, and crosses to the other just above its end.
function edge(from, to, isFlowing) {
  const x = from.offsetLeft + from.offsetWidth / 2, y = from.offsetTop + from.offsetHeight, endY = to.offsetTop;
  const middle = to.offsetLeft + to.offsetWidth / 2, side = Math.abs(x - middle) < 2 ? 0 : Math.sign(middle - x);
  const endX = middle - side * to.offsetWidth / 4, bend = endY - 12, radius = 6 * side;
  const crossing = side ? `V${bend - 6}q0 6 ${radius} 6H${endX - radius}q${radius} 0 ${radius} 6` : '';
  return svg('g', {class: isFlowing && 'flowing'}, svg('path', {d: `M${x} ${y}${crossing}V${endY - 4}`}), svg('path', {class: 'head', d: `M${endX} ${endY}l-4 -6h8z`}));
}

export function drawPipeline(container, queryId, {operators, now}) {
  const shape = operators.map(({id, name, steps, inputs, stage, state}) => ({id, name, steps, inputs, stage, state}));
  fillIfChanged(container, shape, () => shape.length ? graph(shape) : html('p', {class: 'muted'}, 'It has no operators running.'));
  if (shape.length === 0) return;
  container.parentElement.dataset.lanes = Math.min(3, placesOf(shape).lanes);
  const elements = container.querySelectorAll('.operator'), drawn = new Map();
  operators.forEach((operator, i) => {
    const element = elements[i], perSecond = rate(`${queryId} ${operator.id}`, operator.rows_out, now);
    const kept = operator.state && `${bytes(operator.state_bytes)}: ${operator.state}`;
    element.title = `${count(operator.rows_in)} rows in, ${count(operator.rows_out)} out. Watermark lag: ${lag(operator.lag)}`;
    fill(element.querySelector('.rate'), perSecond ? `${roughly(perSecond)} rows/s` : counted(operator.rows_out, 'row')).classList.toggle('flowing', perSecond > 0);
    fill(element.querySelector('.kept'), kept);
    drawn.set(operator.id, {element, isFlowing: perSecond > 0});
  });
  fill(container.querySelector('.edges'), operators.flatMap(({id, inputs}) =>
    inputs.map(input => edge(drawn.get(input).element, drawn.get(id).element, drawn.get(input).isFlowing))));
}
