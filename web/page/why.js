// Says in words what the next window waits for, and what the last one did.

import {html} from './dom.js';
import {clock, date, duration, moment} from './format.js';

// After so long without a move, a watermark has stalled.
const stall = 5000;

const strong = text => html('strong', {}, text);

export const hasEnd = window => Number.isFinite(window.window_end);

export function windowName(window) {
  if (!hasEnd(window)) return 'the global window';
  const {window_start: start, window_end: end} = window;
  return start == null ? `the window that ends at ${moment(end)}` : `the window ${moment(start)}–${date(start) === date(end) ? clock(end) : moment(end)}`;
}

export const partitionName = ({relation, partition}) => partition && partition !== relation ? `${relation} · ${partition}` : relation;

function cause({watermarks, partitions}) {
  const slowest = partitions.find(partition => partition.holds_back), {at: now, time} = watermarks.at(-1);
  const name = slowest && strong(partitionName(slowest));
  if (slowest?.watermark === '-infinity') return [' It is held back by ', name, ', which has had no row.'];
  const still = now - watermarks.find(move => move.time === time).at;
  if (!slowest || still < stall) return [];
  return [` It has not moved for ${duration(still)}, and is held back by `, name, ': only a later row, idle_timeout or ADVANCE WATERMARK moves it.'];
}

export function explain(details) {
  const {open: [next], panes, watermarks, partitions} = details, watermark = watermarks.at(-1)?.time;
  if (partitions.length === 0 || watermark == null) return [];
  if (watermark === 'infinity') return ['The input has ended, so every window is complete.'];
  const last = panes.findLast(pane => pane.timing === 'on_time');
  const done = last && html('span', {class: 'muted'}, ` The last to be complete was ${windowName(last)}, which fired at ${moment(Math.round(last.at))}.`);
  if (watermark === '-infinity') return ['No window can be complete, since the watermark has not started.', cause(details)];
  if (next ? !hasEnd(next) : panes.length > 0 && !panes.some(hasEnd)) return ['It has only the global window, which the end of the input completes. Until then, any pane is early.'];
  if (!next) return ['No window is waiting. The watermark is at ', strong(moment(watermark)), '.', cause(details), done];
  return ['Next is ', strong(windowName(next)), '. It is complete once the watermark, now at ', strong(moment(watermark)),
    `, gains ${duration(next.window_end - watermark)}.`, cause(details), done];
}
