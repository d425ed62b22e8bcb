// The panel of the selected query.

import {byId, choice, fill, fillIfChanged, html} from './dom.js';
import {figuresOf} from './figures.js';
import {lag, moment} from './format.js';
import {colored} from './highlight.js';
import {drawPipeline} from './pipeline.js';
import {titleOf} from './sidebar.js';
import {drawTimeline} from './timeline.js';
import {explain, partitionName} from './why.js';

const span = choice(byId('span'), drawTime);

let plotted = null; // The details that the plot shows.
let plottedId = null;

function toggles(button, attribute, onChange) {
  button.addEventListener('click', () => onChange((button[attribute] = String(button[attribute] !== 'true')) === 'true'));
}

toggles(byId('show-sql'), 'ariaExpanded', isShown => byId('query-sql').hidden = !isShown);
toggles(byId('pause'), 'ariaPressed', drawTime);

function listing(id, headers, rows) {
  fillIfChanged(byId(id), rows, () => rows.length > 0 && html('table', {},
    html('thead', {}, html('tr', {}, headers.map(header => html('th', {}, header)))),
    html('tbody', {}, rows.map(row => html('tr', {}, row.map(cell => html('td', {}, cell)))))));
}

function drawTime() {
  if (!plotted) return;
  drawTimeline(byId('plot'), plotted, Number(span()));
  fill(byId('why'), explain(plotted));
  listing('partitions', ['Input', 'Watermark', 'Lag', ''], plotted.partitions.map(p =>
    [partitionName(p), moment(p.watermark), lag(p.lag), p.idle ? 'idle' : p.holds_back ? 'sets the pace' : '']));
  listing('rejected', ['Left out at', 'Why', 'Row'], plotted.rejected.map(row => [moment(Math.floor(row.at / 1000) * 1000), [row.place, row.cause].filter(Boolean).join(': '), row.row_text]));
}

// Without details, or with those of a query that has just gone, the last drawings stay.
export function showQuery(query, details) {
  byId('no-query').hidden = Boolean(query);
  byId('query').hidden = !query;
  if (!query) return;
  const state = byId('query-state');
  state.className = `badge ${state.textContent = query.state}`;
  byId('query').dataset.state = query.state;
  fillIfChanged(byId('query-name'), titleOf(query), title => title);
  fillIfChanged(byId('query-sql'), query.sql ?? '', colored);
  fillIfChanged(byId('query-error'), query.error, error => error);
  byId('query-error').hidden = !query.error;
  fill(byId('figures'), figuresOf(query));
  const isNew = plottedId !== query.id;
  if (!details || details.operators.length === 0 && !isNew) return;
  drawPipeline(byId('pipeline'), query.id, details);
  if (isNew) byId('pause').ariaPressed = 'false';
  if (byId('pause').ariaPressed === 'true') return;
  [plotted, plottedId] = [details, query.id];
  drawTime();
}
