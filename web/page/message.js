// Shows an error or a notice, with the place in the SQL that it is about.

import {html} from './dom.js';

// The position counts bytes of UTF-8, from 1.
function excerpt(text, position) {
  const reach = 60;
  const at = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, position - 1)).length;
  const lines = text.slice(0, at).split('\n'), before = lines.at(-1), rest = text.slice(at).split('\n', 1)[0];
  const [word] = rest.match(/^("[^"]*"|'[^']*'|[\p{L}\p{N}_.]+|.|)/u);
  return html('pre', {}, html('span', {class: 'muted'}, `line ${lines.length}  `), before.slice(-reach), html('mark', {}, word || ' '), rest.slice(word.length, word.length + reach));
}

const labelled = (label, value) => value && html('p', {}, html('span', {class: 'muted'}, `${label} `), value);

const particulars = ({detail, where, hint}) => [labelled('Detail', detail), labelled('Where', where), labelled('Hint', hint)];

export function errorBox(error, text) {
  return html('div', {class: 'message error'},
    html('p', {}, typeof error.code === 'string' && html('code', {}, error.code), html('strong', {}, error.message)),
    error.position && excerpt(text, error.position), particulars(error));
}

// A notice replaces the last of its kind, since a query may tell of late rows every second.
export function addNotice(list, notice) {
  const kind = notice.code + notice.message.replace(/^[\d,]+ .*/, ''), former = [...list.children].find(box => box.dataset.kind === kind);
  const times = Number(former?.dataset.times ?? 0) + 1;
  const box = html('details', {class: 'message notice', 'data-kind': kind, 'data-times': times, open: former?.open},
    html('summary', {}, notice.message, times > 1 && html('span', {class: 'muted'}, ` (the latest of ${times} such notices)`)), particulars(notice));
  if (former) former.replaceWith(box);
  else list.append(box);
}
