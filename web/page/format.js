// Writes numbers and times for people. Times are milliseconds since 1970, and are shown in UTC.

const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

export const count = n => n.toLocaleString('en');

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const roughly = n => compact.format(Math.abs(n) < 1000 ? Number(n.toFixed(Math.abs(n) < 10 ? 1 : 0)) : n);

// Takes the largest unit that the amount fills.
function inUnits(amount, units) {
  const [size, name] = units.findLast(([size]) => Math.abs(amount) >= size) ?? units[0];
  return `${Number((amount / size).toFixed(Math.abs(amount) < 100 * size && size !== units[0][0] ? 1 : 0))}\u00a0${name}`;
}

export const bytes = n => inUnits(n, [[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB']]);

export const duration = ms => inUnits(ms, [[1, 'ms'], [1e3, 's'], [6e4, 'min'], [36e5, 'h'], [864e5, 'd'], [315576e5, 'y']]);

export const lag = seconds => seconds == null ? '–' : duration(seconds * 1000);

function parts(time) {
  const date = new Date(time);
  return isNaN(date) ? ['far off', 'far off'] : date.toISOString().slice(0, -1).split('T');
}

export const date = time => parts(time)[0];

export const clock = time => parts(time)[1].replace(/\.000$|(?<=\.\d+?)0+$/, '');

// The server sends an infinite time as its text.
export const moment = time => typeof time !== 'number' ? time : date(time) === date(Date.now()) ? clock(time) : `${date(time)} ${clock(time)}`;
