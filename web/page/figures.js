// A query's headline figures.

import {html} from './dom.js';
import {bytes, count, lag, moment, roughly} from './format.js';

const perSecond = rate => rate == null ? '–' : `${roughly(rate)}/s`;

// A little is always on its way, and is no cause for alarm.
function backpressure({paused, waiting_rows: waiting, unread_rows: unread, backlog_bytes: backlog}) {
  if (paused) return ['paused', `${count(waiting)} rows wait for the sink`, true];
  if (backlog > 0) return [bytes(backlog), 'of commits wait for the client', backlog > 2 ** 20];
  if (unread > 0) return [roughly(unread), 'rows wait for the client', unread > 100_000];
  if (waiting > 0) return [roughly(waiting), 'rows wait for the sink'];
  return ['none', 'nothing is waiting'];
}

export function figuresOf(query) {
  const figures = {
    'Rows in': [perSecond(query.rateIn), `${count(query.rows_in)} in all`],
    'Rows out': [perSecond(query.rateOut), `${count(query.rows_out)} in all`],
    'State': [bytes(query.state_bytes), 'in its operators'],
    'Watermark lag': [lag(query.lag), query.watermark == null ? 'it has no watermark' : `at ${moment(query.watermark)}`],
    'Too late': [count(query.late_rows), query.rejected_rows ? `and ${count(query.rejected_rows)} set aside` : 'rows dropped', query.late_rows + query.rejected_rows > 0],
    'Backpressure': backpressure(query),
  };
  return Object.entries(figures).map(([name, [value, note, isAlarming]]) =>
    html('div', {class: isAlarming && 'alarming'}, html('dt', {}, name), html('dd', {class: 'value'}, value), html('dd', {class: 'muted'}, note)));
}
