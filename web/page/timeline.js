// Plots event time against processing time. A window is a band, and is complete when the watermark reaches its top.

import {dotsOf, extent, legendOf, plotOf, times} from './axes.js';
import {fill, html, svg} from './dom.js';
import {clock, counted, date} from './format.js';
import {hasEnd, windowName} from './why.js';

const mostBands = 24;
const timings = {early: 'early', on_time: 'on-time', late: 'late'};

const legend = [
  ['row', 'row'], ['row late', 'late row'], ['row dropped', 'dropped row'], ['line watermark', 'watermark'], ['band', 'open window'],
  ...Object.entries(timings).map(([timing, name]) => [`pane ${timing}`, `${name} pane`]),
];

// A query starts by reading its stream's history in a moment. Once newer rows have come, a long history is left out, as it would flatten them.
function withoutHistory(details, span) {
  const {arrivals, panes, watermarks} = details, end = arrivals[0]?.at + 300, isAfter = ({at}) => at > end;
  const history = arrivals.filter(row => !isAfter(row));
  if (history.length < 16 || history.length === arrivals.length || arrivals[history.length].time - history[0].time < span / 2) return details;
  const from = Math.max(0, watermarks.findLastIndex(move => !isAfter(move)));
  return {...details, arrivals: arrivals.filter(isAfter), panes: panes.filter(isAfter), watermarks: watermarks.slice(from)};
}

// A quiet query is shown from far enough back to have its last rows in view.
function processingTimes({arrivals, watermarks, panes, now}, span) {
  const end = watermarks.at(-1)?.at ?? now, events = [...arrivals, ...panes].map(event => event.at);
  const [first, last] = extent(events.length ? events : [end], 0, 0);
  const start = Math.max(first, last < end - span / 2 ? last - span / 2 : end - span), least = 5000;
  const length = Math.max(end - start, least);
  return [start - length * 0.015, start + length * 1.03];
}

// One row from long ago must not flatten the rest, nor must a window that is far longer than all in view.
function eventTimes(arrivals, watermarks, panes, open) {
  const core = [...arrivals.filter(row => row.timing === 'on_time'), ...watermarks].map(({time}) => time).filter(Number.isFinite);
  const others = [...arrivals.map(row => row.time), ...[...panes, ...open.slice(0, 1)].flatMap(w => [w.window_start, w.window_end])].filter(Number.isFinite);
  if (core.length + others.length === 0) return null;
  const [low, high] = extent(core.length ? core : others, 4, 120_000);
  return extent([...core, ...others.filter(time => time >= low && time <= high)], 0.04, 2000);
}

// They are one path, so that windows that overlap are no darker.
function bands(windows, kind, y, {width, height}) {
  return svg('path', {class: kind, d: windows.filter(hasEnd).map(({window_start: start, window_end: end}) => {
    const top = Math.max(y(end), -2), bottom = Math.min(y(start ?? end), height + 2);
    return bottom >= top ? `M-2 ${top}H${width + 2}V${bottom}H-2z` : '';
  }).join('')});
}

// A pane is a bar across its window, when it fired. One of the global window is a tick at the bottom.
function paneMark(pane, x, y, height) {
  const at = x(pane.at), top = hasEnd(pane) ? Math.min(Math.max(y(pane.window_end), 4), height - 4) : height - 8;
  const bottom = !hasEnd(pane) ? height : pane.window_start == null ? top : Math.min(Math.max(y(pane.window_start), top), height);
  return svg('g', {class: `pane ${pane.timing}`},
    svg('title', {}, `${counted(pane.panes, `${timings[pane.timing]} pane`)} of ${windowName(pane)}, at ${clock(pane.at)}`),
    svg('path', {d: `M${at} ${top}V${bottom}`}), hasEnd(pane) && svg('circle', {cx: at, cy: top, r: pane.timing === 'on_time' ? 4.5 : 2.75}));
}

function whyBlank({partitions, watermarks}) {
  if (partitions.length === 0) return 'No input has an event time.';
  return watermarks.length ? 'No row has come yet.' : 'Its rows come through a view, so only an admin may see their times.';
}

export function drawTimeline(container, all, span) {
  const details = withoutHistory(all, span);
  const xDomain = processingTimes(details, span), inView = ({at}) => at >= xDomain[0];
  const arrivals = details.arrivals.filter(inView), panes = details.panes.filter(inView);
  const watermarks = details.watermarks.slice(Math.max(0, details.watermarks.findIndex(inView) - 1)).filter(({time}) => time !== '-infinity');
  const yDomain = eventTimes(arrivals, watermarks, panes, details.open);
  if (!yDomain) {
    fill(container, html('p', {class: 'blank muted'}, whyBlank(details)));
    return;
  }
  const fired = [...new Map(panes.map(pane => [pane.window_end, pane])).values()];
  const width = container.clientWidth;
  fill(container, plotOf({
    width, height: Math.min(400, Math.max(280, width * 0.52)), label: 'Rows, the watermark and panes, by event time and processing time',
    x: {domain: xDomain, unit: times, title: 'processing time, UTC'}, y: {domain: yDomain, unit: times, title: `event time, ${date(yDomain[1])}`},
  }, (x, y, area) => {
    const inside = (time, inset) => time === 'infinity' ? inset : Math.min(Math.max(y(time), inset), area.height - inset);
    const stairs = watermarks.map(({at, time}, i) => `${i ? 'H' : 'M'}${Math.max(x(at), -2)}${i ? 'V' : ' '}${inside(time, -2)}`).join('');
    return [
      fired.length <= mostBands && bands(fired, 'window', y, area), bands(details.open, 'window open', y, area),
      stairs && svg('path', {class: 'passed', d: `${stairs}V${area.height}H${Math.max(x(watermarks[0].at), -2)}z`}),
      dotsOf(arrivals.filter(row => row.timing === 'on_time').map(row => [x(row.at), inside(row.time, 3)]), 'row'),
      svg('path', {class: 'line watermark', d: stairs}),
      Object.keys(timings).map(timing => panes.filter(pane => pane.timing === timing).map(pane => paneMark(pane, x, y, area.height))),
      ['late', 'dropped'].map(timing => dotsOf(arrivals.filter(row => row.timing === timing).map(row => [x(row.at), inside(row.time, 3)]), `row ${timing}`)),
    ];
  }), legendOf(legend));
}
