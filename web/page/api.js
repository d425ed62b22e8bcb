// Calls the server. The login is kept only in this module, so the browser never sends it on another site's behalf.

let headers = {};

export function setLogin(user, password) {
  const bytes = new TextEncoder().encode(`${user}:${password}`);
  headers = {Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}`};
}

// Throws the server's refusal, with its status, code and hint.
async function request(path, options) {
  const response = await fetch(path, {...options, headers, credentials: 'omit'});
  if (response.ok) return response;
  const {error} = await response.json().catch(() => ({error: {message: `the server answered ${response.status}`}}));
  throw Object.assign(new Error(), error, {status: response.status});
}

export const get = async path => (await request(`api/${path}`)).json();

// Yields the events of a run. To abort the signal stops it on the server too.
export async function* runSQL(text, signal) {
  const response = await request('api/sql', {method: 'POST', body: text, signal});
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const {value, done} = await reader.read().catch(() => ({done: true}));
    if (done) return;
    const lines = (rest + value).split('\n');
    rest = lines.pop();
    yield* lines.map(line => JSON.parse(line));
  }
}
