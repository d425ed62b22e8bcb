// The lists of queries and of relations.

import {byId, fillIfChanged, html} from './dom.js';
import {roughly} from './format.js';

const none = text => html('p', {class: 'muted'}, text);

export const titleOf = query => query.schema == null ? `Query ${query.id}` : query.schema === 'public' ? query.name : `${query.schema}.${query.name}`;

export function showQueries(queries, selectedId, select) {
  const list = byId('queries');
  const entries = queries.map(query => ({id: query.id, title: titleOf(query), state: query.state, about: query.schema == null ? query.sql : query.kind}));
  fillIfChanged(list, entries, () => entries.length === 0 ? none('None is running.') : entries.map(({id, title, state, about}) =>
    html('button', {class: 'entry', click: () => select(id)},
      html('span', {class: `dot ${state}`, title: state}), html('span', {class: 'name'}, title), html('span', {class: 'aside'}),
      html('span', {class: 'about'}, about.slice(0, 100)))));
  queries.forEach((query, i) => {
    list.children[i].ariaCurrent = String(query.id === selectedId);
    list.children[i].querySelector('.aside').textContent = query.state !== 'running' ? query.state : query.rateIn == null ? '' : `${roughly(query.rateIn)}/s`;
  });
}

const opened = new Set();

function relationEntry(relation, run) {
  const {schema, name, kind, connector, reference, columns, types} = relation;
  const toggle = ({target}) => target.open ? opened.add(reference) : opened.delete(reference);
  // An external stream may have no end, and so no batch answer.
  const preview = kind === 'stream' && connector ? `SELECT * FROM ${reference} LIMIT 100 EMIT CHANGES;` : `SELECT * FROM ${reference} LIMIT 100;`;
  return html('details', {open: opened.has(reference), toggle},
    html('summary', {class: 'entry'},
      html('span', {class: 'name'}, schema === 'public' ? name : `${schema}.${name}`),
      html('span', {class: 'aside'}, kind === 'materialized view' ? 'mat. view' : kind)),
    html('ul', {}, columns.map((column, i) => html('li', {},
      html('span', {class: 'name'}, column), html('span', {class: 'aside'}, column === relation.event_time ? 'event time' : shortType(types[i]))))),
    kind !== 'sink' && html('div', {class: 'bar'},
      html('button', {click: () => run(preview)}, 'Preview'),
      html('button', {click: () => run(`SELECT * FROM ${reference} EMIT CHANGES;`)}, 'Follow'),
      html('span', {class: 'aside'}, connector)));
}

const shortType = type => type.replace(' without time zone', '').replace(' with time zone', 'tz');

export function showRelations(relations, run) {
  fillIfChanged(byId('relations'), relations, () => relations.length === 0 ? none('There is none yet.') : relations.map(relation => relationEntry(relation, run)));
}
