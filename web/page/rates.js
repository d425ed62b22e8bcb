// Turns counters into rates a second, over their last few seconds.

const span = 6000;
const samples = new Map();

// Returns null until a counter has been seen twice.
export function rate(key, value, now) {
  const recent = (samples.get(key) ?? []).filter(sample => sample.at < now && sample.value <= value);
  while (recent.length > 1 && recent[0].at < now - span) recent.shift();
  samples.set(key, [...recent, {at: now, value}]);
  return recent.length ? (value - recent[0].value) * 1000 / (now - recent[0].at) : null;
}

export function forgetStaleRates(now) {
  for (const [key, recent] of samples) {
    if (recent.at(-1).at < now - 10 * span) samples.delete(key);
  }
}
