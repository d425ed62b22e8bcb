// Asks the server for its state twice a second, and hands that to the parts of the page.

import {get} from './api.js';
import {offer, runText, startConsole, stopConsole} from './console.js';
import {byId} from './dom.js';
import {askLogin} from './login.js';
import {showQuery} from './query.js';
import {forgetStaleRates, rate} from './rates.js';
import {showQueries, showRelations} from './sidebar.js';

const interval = 500;

let selected = null; // A query. It stays on show after it has gone.
let wantedId = Number(location.hash.slice(1));
let hurry = () => {};

function select(id) {
  wantedId = id;
  history.replaceState(null, '', `#${id}`);
  hurry();
}

async function refresh() {
  const {user, suggestions, queries, relations, now} = await get('overview');
  byId('app').hidden = byId('user').hidden = false;
  byId('user').textContent = user;
  for (const query of queries) {
    query.rateIn = rate(`${query.id} in`, query.rows_in, now);
    query.rateOut = rate(`${query.id} out`, query.rows_out, now);
  }
  forgetStaleRates(now);
  const withId = id => queries.find(query => query.id === id);
  const current = withId(wantedId) ?? (selected ? withId(selected.id) : queries.find(query => query.lag != null && /window_/.test(query.sql)) ?? queries[0]);
  selected = current ?? (selected && {...selected, state: 'stopped', rateIn: null, rateOut: null});
  offer(suggestions);
  showQueries(queries, current?.id, select);
  showRelations(relations, runText);
  showQuery(selected, current && await get(`queries/${current.id}`));
}

async function logIn(refusal) {
  stopConsole();
  selected = null;
  await askLogin(refusal);
  showQuery(null);
}

let wantsLogin = false;
byId('user').addEventListener('click', () => {
  wantsLogin = true;
  hurry();
});
startConsole(select);

for (;;) {
  const pause = new Promise(resolve => setTimeout(hurry = resolve, interval));
  try {
    if (wantsLogin) await logIn();
    wantsLogin = false;
    if (!document.hidden) await refresh();
    byId('trouble').hidden = true;
  } catch (error) {
    if (error.status === 401) {
      await logIn(error);
      continue;
    }
    console.error(error);
    byId('trouble').hidden = false;
    byId('trouble').textContent = error.status ? error.message : 'The server does not answer';
  }
  await pause;
}
