// Shows a result as a table. A row keeps its element for as long as it lasts, so only those that change light up.

import {fill, html} from './dom.js';

// NaN sorts last, as in SQL.
const numberOf = text => text === 'NaN' ? Infinity : Number(text);

const unitDays = {year: 360, mon: 30, day: 1};

function secondsOf(interval) {
  const days = [...interval.matchAll(/([-+]?\d+) (year|mon|day)/g)].reduce((sum, [, count, unit]) => sum + count * unitDays[unit], 0);
  const [, sign, hours, minutes, seconds] = /(-?)(\d+):(\d+):([\d.]+)/.exec(interval) ?? ['', '', 0, 0, 0];
  return days * 86400 + (sign ? -1 : 1) * (hours * 3600 + minutes * 60 + Number(seconds));
}

function compareCells(a, b, {descending, nulls_first: nullsFirst}, {type, is_number: isNumber}) {
  if (a === null || b === null) return ((a === null) - (b === null)) * (nullsFirst ? -1 : 1);
  const [x, y] = [a, b].map(isNumber ? numberOf : type === 'interval' ? secondsOf : String);
  return ((x > y) - (x < y)) * (descending ? -1 : 1);
}

export class Table {
  #elements = new Map();
  #body = html('tbody');
  #isFirst = true;

  constructor(container, heading) {
    this.heading = heading;
    this.order = heading.order ?? [];
    this.headers = heading.columns.map(({name, type, is_number: isNumber}, i) =>
      html('th', {class: isNumber && 'numeric'}, html('button', {title: type, click: () => this.#sortBy(i)}, name)));
    fill(container, html('table', {}, html('thead', {}, html('tr', {}, this.headers)), this.#body));
  }

  #sortBy(column) {
    const descending = this.order[0]?.column === column && !this.order[0].descending;
    this.order = [{column, descending, nulls_first: descending}];
    this.draw(this.frame);
  }

  // A row that is revised should keep its place, so ties go by the columns from the left, and the latest times come first.
  #sorted(rows) {
    const {columns, retracts} = this.heading;
    const keys = [...this.order, ...retracts ? columns.map(({type}, column) => ({column, descending: type.startsWith('time')})) : []];
    return rows.toSorted((a, b) => keys.reduce((order, key) => order || compareCells(a.cells[key.column], b.cells[key.column], key, columns[key.column]), 0));
  }

  #element({cells}) {
    return html('tr', {class: this.heading.continuous && !this.#isFirst && 'fresh', animationend: ({target}) => target.classList.remove('fresh')},
      cells.map((cell, i) => html('td', {class: this.heading.columns[i].is_number && 'numeric'},
        cell === null ? html('span', {class: 'null'}, 'NULL') : isTiming(cell) ? html('span', {class: `timing ${cell}`}, cell) : cell)));
  }

  draw(frame) {
    this.frame = frame;
    this.headers.forEach((header, i) => header.ariaSort = this.order[0]?.column !== i ? null : this.order[0].descending ? 'descending' : 'ascending');
    const elements = new Map(this.#sorted(frame.rows).map(row => [row.id, this.#elements.get(row.id) ?? this.#element(row)]));
    for (const [id, element] of this.#elements) {
      if (!elements.has(id)) element.remove();
    }
    let next = this.#body.firstChild;
    for (const element of elements.values()) {
      if (element === next) next = next.nextSibling;
      else this.#body.insertBefore(element, next);
    }
    this.#elements = elements;
    this.#isFirst = false;
  }
}

// Tells the values of pane_timing().
export const isTiming = text => ['early', 'on_time', 'late'].includes(text);
