// Colors SQL. It is only for the eye, and need not agree with the parser.

import {html} from './dom.js';

const keywords = `accumulating after all allowed alter and as asc begin between by case changes commit create cross cumulate delay delete desc discarding
distinct drop early else emit end every except exists explain final for from full group having hop in inner insert intersect interval into is join late lateness
left like limit materialized not null of on or order outer over partition recursive replace retracting right row rows select session set show sink stream system_time
table temporary then trigger tumble union update using values view watermark when where with`.split(/\s/);

const tokens = new RegExp(String.raw`(?<comment>--.*|/\*[^]*?\*/)|(?<string>'[^']*'?)|"[^"]*"|(?<number>\b\d+(?:\.\d+)?\b)|(?<keyword>\b(?:${keywords.join('|')})\b)`, 'gi');

export function colored(text) {
  const longest = 20_000, pieces = [];
  let end = 0;
  for (const match of text.length > longest ? [] : text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find(name => match.groups[name]);
    pieces.push(text.slice(end, match.index), html('span', {class: kind}, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, text.slice(end)];
}
