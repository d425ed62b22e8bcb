// The console: runs what is in the editor, and shows what comes back.

import {runSQL} from './api.js';
import {Chart} from './chart.js';
import {byId, choice, fill, fillIfChanged, html} from './dom.js';
import {count, counted, duration} from './format.js';
import {colored} from './highlight.js';
import {addNotice, errorBox} from './message.js';
import {Table} from './table.js';

const editor = byId('sql');
const view = choice(byId('view'), draw);

let running = null; // The AbortController of the latest run.
let result = null;
let onQuery;

const recolor = () => fill(byId('colored'), colored(editor.value + '\n'));

function draw() {
  byId('view').hidden = !result;
  byId('table').hidden = !result || view() !== 'table';
  byId('chart').hidden = !result || view() !== 'chart';
  if (result?.frame) result[view()].draw(result.frame);
}

function setStatus(state, label, text) {
  fill(byId('status'), html('span', {class: `badge ${state}`}, label), html('span', {class: 'muted'}, text));
}

function sizeOf({heading, frame}) {
  if (!frame) return '';
  const part = frame.rows.length < frame.total ? `, the ${heading.continuous ? 'latest' : 'first'} ${count(frame.rows.length)} shown` : '';
  return counted(frame.total, 'row') + part + (heading.retracts ? ` after ${counted(frame.changes, 'change')}` : '');
}

function reset() {
  running?.abort();
  running = result = null;
  byId('stop').disabled = true;
  for (const id of ['notices', 'error', 'table', 'chart']) fill(byId(id));
  draw();
}

// Returns the tag of the last statement, once all has committed.
async function follow(text, signal) {
  let lastTag = '';
  for await (const {start, table, notice, tag, error, done} of runSQL(text, signal)) {
    signal.throwIfAborted();
    if (error) throw error;
    if (done) return lastTag;
    if (notice) addNotice(byId('notices'), notice);
    if (start) result = {heading: start, table: new Table(byId('table'), start), chart: new Chart(byId('chart'), start)};
    if (start?.query_id) onQuery(start.query_id);
    if (table) {
      result.chart.record(result.frame = table);
      setStatus('running', result.heading.continuous ? 'live' : 'running', sizeOf(result));
      draw();
    }
    lastTag = tag ?? lastTag;
  }
  throw new Error('the connection to the server was lost');
}

async function run() {
  const text = editor.value, began = performance.now();
  if (!text.trim()) return;
  reset();
  const controller = running = new AbortController();
  byId('suggestions').hidden = true;
  byId('result-bar').hidden = byId('stop').disabled = false;
  setStatus('running', 'running', '');
  try {
    const tag = await follow(text, controller.signal);
    setStatus('ended', 'done', `${result && tag.startsWith('SELECT') ? sizeOf(result) : tag} in ${duration(performance.now() - began)}`);
  } catch (error) {
    if (running !== controller) return;
    setStatus(...controller.signal.aborted ? ['stopped', 'stopped'] : ['failed', 'failed'], result ? sizeOf(result) : '');
    if (!controller.signal.aborted) fill(byId('error'), errorBox(error, text));
  }
  byId('stop').disabled = true;
}

export function runText(text) {
  editor.value = text;
  recolor();
  editor.scrollIntoView({block: 'nearest'});
  run();
}

export function offer(suggestions) {
  fillIfChanged(byId('suggestions'), suggestions, () => [html('h3', {}, 'Try a query'),
    suggestions.map(({title, sql}) => html('button', {click: () => runText(sql)}, title))]);
}

// Ends the run, and goes back to the suggestions.
export function stopConsole() {
  reset();
  byId('result-bar').hidden = true;
  byId('suggestions').hidden = false;
}

// onContinuousQuery is given the id of each that starts.
export function startConsole(onContinuousQuery) {
  onQuery = onContinuousQuery;
  editor.addEventListener('input', recolor);
  editor.addEventListener('keydown', event => {
    if (event.key === 'Escape') running?.abort();
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) run();
  });
  byId('run').addEventListener('click', run);
  byId('stop').addEventListener('click', () => running.abort());
  byId('examples').addEventListener('click', stopConsole);
  addEventListener('resize', draw);
  recolor();
}
