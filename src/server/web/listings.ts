// Scripts and diffs.

import { type Child, fill, h } from './dom.ts';
import { longText } from './values.ts';
import { button, count, firstOf } from './widgets.ts';

const AROUND = 2;

/** At first only the lines around `marked`, if there is one. */
export function scriptView(source: string, marked = 0): HTMLElement {
  // Where JavaScript ends them.
  const lines = source.trimEnd().split(/\r\n|[\n\r\u2028\u2029]/);
  const line = (text: string, index: number): Child =>
    h(
      index + 1 === marked ? 'mark' : 'div',
      { class: 'line', 'data-number': index + 1 },
      h('span', {}, longText(text)),
    );
  const view = h('div', 'listing script');
  const showAll = (): void => fill(view, firstOf(lines, Math.max(500, marked + 50), 'line', line));
  const from = Math.max(0, marked - 1 - AROUND);
  const near = lines.slice(from, marked + AROUND);
  if (!marked || near.length + 2 >= lines.length) showAll();
  else
    fill(
      view,
      near.map((text, index) => line(text, from + index)),
      button(`Show all ${count(lines.length, 'line')}`, showAll, 'more'),
    );
  return view;
}

const LOOKS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'quiet' };

/** Each line of a file starts with a sign or a space, so none can pose as the head of another. */
export function diffView(diff: string): HTMLElement {
  const rows: [look: string, text: string][] = [];
  let part: 'head' | 'text' | 'binary' = 'text';
  for (const text of diff.replace(/\n$/, '').split('\n')) {
    if (text.startsWith('diff --git ')) {
      part = 'head';
      rows.push(['file', /^diff --git a\/(.*) b\/\1$/.exec(text)?.[1] ?? text.slice(11)]);
    } else if (part === 'head' && text === 'GIT binary patch') {
      part = 'binary';
      rows.push(['quiet', 'This file is not text.']);
    } else if (part === 'binary' && text.startsWith('# As text')) {
      rows.splice(-1, 1, ['quiet', text.slice(2)]);
    } else if (part === 'binary' && text.startsWith('#')) {
      rows.push([LOOKS[text.charAt(1)] ?? '', text.slice(1)]);
    } else if (part === 'text' || (part === 'head' && text.startsWith('@@'))) {
      part = 'text';
      rows.push([LOOKS[text.charAt(0)] ?? '', text]);
    } else if (part === 'head' && !/^(---|\+\+\+|index) /.test(text)) {
      rows.push(['quiet', text.replace(/ mode 100644$/, '')]);
    }
  }
  return h(
    'div',
    'listing diff',
    firstOf(rows, 200, 'line', ([look, text]) => h('div', `line ${look}`, longText(text))),
  );
}
