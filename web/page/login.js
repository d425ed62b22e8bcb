// The login form.

import {setLogin} from './api.js';
import {byId} from './dom.js';

let hasTried = false;

// Resolves once a login has been given. The next request tells whether it is right.
export async function askLogin(refusal) {
  const form = byId('login'), {user, password} = form.elements;
  byId('app').hidden = byId('user').hidden = byId('trouble').hidden = true;
  byId('login-error').textContent = hasTried && refusal ? refusal.message : '';
  form.hidden = false;
  password.focus();
  await new Promise(resolve => form.addEventListener('submit', event => resolve(event.preventDefault()), {once: true}));
  setLogin(user.value, password.value);
  password.value = '';
  form.hidden = hasTried = true;
}
