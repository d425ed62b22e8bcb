// Scales, and the grid and labels of a plot.

import {html, svg} from './dom.js';
import {clock, date} from './format.js';

const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
const timeSteps = [...[1, 2, 5, 10, 15, 30].flatMap(n => [n * second, n * minute]), ...[1, 2, 3, 6, 12].map(n => n * hour)].sort((a, b) => a - b);

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map(n => n * power).find(step => step >= least);
}

const short = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 4});

export const numbers = {step: roundStep, label: value => short.format(value)};

export const times = {
  step: least => least < second / 2 ? Math.max(1, roundStep(least)) : timeSteps.find(step => step >= least) ?? roundStep(Math.max(1, least / day)) * day,
  label: (time, step) => step >= day || time % day === 0 ? date(time) : step >= minute ? clock(time).slice(0, 5) : clock(time),
};

// Returns the least and greatest of some values, with a margin that is a share of their spread. They are at least `spread` apart.
export function extent(values, margin, spread) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const pad = Math.max((high - low) * margin, (spread - (high - low)) / 2);
  return [low - pad, high + pad];
}

function ticks({domain: [low, high], unit}, most) {
  const step = unit.step((high - low) / Math.max(most, 2)), first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step || 0).map(value => ({value, label: unit.label(value, step)}));
}

// Each axis has a domain, a unit and perhaps a title. draw is given the scales and the size of the area, to which its marks are clipped.
export function plotOf({width, height, label, x: xAxis, y: yAxis}, draw) {
  const characterWidth = 6.6, yTicks = ticks(yAxis, height / 48);
  const left = 12 + characterWidth * Math.max(...yTicks.map(tick => tick.label.length), 3), top = yAxis.title ? 22 : 8;
  const area = {width: Math.max(width - left - 2, 1), height: height - top - (xAxis.title ? 38 : 24)};
  const scale = ([low, high], from, to) => value => Math.round(10 * (from + (value - low) / (high - low) * (to - from))) / 10;
  const x = scale(xAxis.domain, 0, area.width), y = scale(yAxis.domain, area.height, 0);
  const xTicks = ticks(xAxis, area.width / 85);
  return svg('svg', {class: 'plot', width, height, role: 'img', 'aria-label': label},
    svg('g', {transform: `translate(${left} ${top})`},
      svg('rect', {class: 'area', ...area}),
      svg('path', {class: 'grid', d: [...xTicks.map(({value}) => `M${x(value)} 0V${area.height}`), ...yTicks.map(({value}) => `M0 ${y(value)}H${area.width}`)].join('')}),
      xTicks.filter(tick => x(tick.value) + tick.label.length * characterWidth / 2 < area.width)
        .map(tick => svg('text', {x: x(tick.value), y: area.height + 16, 'text-anchor': 'middle'}, tick.label)),
      yTicks.map(tick => svg('text', {x: -7, y: y(tick.value) + 4, 'text-anchor': 'end'}, tick.label)),
      yAxis.title && svg('text', {class: 'title', x: -left, y: -10}, `↑ ${yAxis.title}`),
      xAxis.title && svg('text', {class: 'title', x: area.width, y: area.height + 33, 'text-anchor': 'end'}, `${xAxis.title} →`),
      svg('svg', area, draw(x, y, area))));
}

export const legendOf = entries => html('ul', {class: 'legend'}, entries.map(([kind, name]) => html('li', {}, html('span', {class: `key ${kind}`}), name)));

export const dotsOf = (points, kind) => svg('path', {class: `dots ${kind}`, d: points.map(([x, y]) => `M${x} ${y}h0`).join('')});
