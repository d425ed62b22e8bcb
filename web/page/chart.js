// Shows a result as lines: its numbers against its first time, with a line for each value of its other columns.

import {dotsOf, extent, legendOf, numbers, plotOf, times} from './axes.js';
import {fill, html, svg} from './dom.js';
import {isTiming} from './table.js';

const mostLines = 8, keptFrames = 600;

const isTime = ({type}) => /^(time|date)\b|^timestamp/.test(type) && !type.endsWith(']');

// Reads PostgreSQL's text for a date, a time of day or a timestamp. One without a zone is taken as UTC.
function timeOf(text) {
  const [, day = '1970-01-01', time = '00:00:00', zone = '+00'] = text.match(/^(\d{4}-\d\d-\d\d)? ?([\d:.]+)?([+-]\d\d(?::\d\d)?)?$/) ?? [, 'none'];
  return Date.parse(`${day}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
}

export class Chart {
  #history = new Map(); // The lines so far, where the clock is the x axis.

  constructor(container, {columns, continuous}) {
    this.container = container;
    this.columns = columns;
    const where = test => columns.flatMap((column, i) => test(column) ? [i] : []);
    this.values = where(column => column.is_number);
    this.names = where(column => !column.is_number && !isTime(column));
    [this.time] = where(isTime);
    this.followsClock = this.time === undefined && continuous;
    if (this.time === undefined && !continuous && this.values[0] === 0 && this.values.length > 1) this.across = this.values.shift();
  }

  // Adds rows to lines, which map x to y by name. Of two rows with one x, the newer wins.
  #add(lines, rows, xOf) {
    for (const row of rows.toSorted((a, b) => a.id - b.id)) {
      const x = xOf(row), names = this.names.map(i => row.cells[i] ?? 'NULL').filter(name => !isTiming(name));
      for (const i of this.values) {
        const name = [...names, ...this.values.length > 1 || names.length === 0 ? [this.columns[i].name] : []].join(' · '), y = parseFloat(row.cells[i]);
        if (isFinite(x) && isFinite(y)) lines.set(name, (lines.get(name) ?? new Map()).set(x, y));
      }
    }
    return lines;
  }

  record({rows}) {
    if (!this.followsClock) return;
    const now = Date.now();
    this.#add(this.#history, rows, () => now);
    for (const [name, points] of this.#history) {
      if (points.size > keptFrames) points.delete(points.keys().next().value);
      if (!points.has(now)) this.#history.delete(name);
    }
  }

  #lines(rows) {
    if (this.followsClock) return this.#history;
    if (this.time !== undefined) return this.#add(new Map(), rows, ({cells}) => timeOf(cells[this.time] ?? 'NULL'));
    return this.#add(new Map(), rows, ({id, cells}) => this.across === undefined ? id + 1 : parseFloat(cells[this.across]));
  }

  draw({rows}) {
    const all = [...this.#lines(rows)].sort(([a], [b]) => a.localeCompare(b, 'en', {numeric: true}));
    const lines = all.slice(0, mostLines).map(([name, points]) => ({name, points: [...points].sort(([a], [b]) => a - b)}));
    if (lines.length === 0) {
      fill(this.container, html('p', {class: 'muted'}, this.values.length ? 'There is nothing to draw yet.' : 'A chart needs a column of numbers.'));
      return;
    }
    const points = lines.flatMap(line => line.points), unit = this.followsClock || this.time !== undefined ? times : numbers;
    const legend = legendOf([...lines.map(({name}, i) => [`line series${i}`, name]), ...all.length > mostLines ? [['', `and ${all.length - mostLines} more`]] : []]);
    fill(this.container, legend);
    this.container.append(plotOf({
      width: legend.clientWidth, height: Math.max(140, this.container.clientHeight - legend.offsetHeight - 12), label: 'A line chart of the result',
      x: {domain: extent(points.map(([x]) => x), 0.02, unit === times ? 2000 : 1e-6), unit},
      y: {domain: extent([0, ...points.map(([, y]) => y)], 0.05, 1e-6), unit: numbers},
    }, (x, y) => lines.map(({points}, i) => {
      const placed = points.map(([across, up]) => [x(across), y(up)]);
      return [svg('path', {class: `line series${i}`, d: `M${placed.join('L')}`}), dotsOf(placed.length > 40 ? placed.slice(-1) : placed, `series${i}`)];
    })));
  }
}
