// Names the tools of a framework, whose names were not chosen for JavaScript.

import { addon } from './native.ts';

const asTyped = (name: string): string => name.replaceAll('-', '_');

function mended(prefix: string, name: string): string {
  const word = name
    .replace(/[^\p{L}\p{Nd}_$-]/gu, '_')
    .replace(/^(?=\p{Nd}|$)/u, '_')
    .slice(0, 64);
  const ascii = word.replace(/[^\w$-]/g, '_');
  return [word, `${word}_`].find((one) => addon().isUsableName(prefix + one)) ?? `${ascii}_`;
}

/**
 * Maps each tool's name to its name under `prefix`, the namespace with its dot. A tool keeps a name
 * that a script can use, unless it is spelt like another name there, of which `others` has the rest.
 */
export function nameTools(prefix: string, tools: string[], others: string[]): Map<string, string> {
  const names = new Map<string, string>();
  const taken = new Set(others.map(asTyped));
  const take = (tool: string, name: string): void => {
    names.set(tool, name);
    taken.add(asTyped(name));
  };
  // A script writes `get-user` as `get_user`, so a tool of that very name comes first.
  const sorted = [...tools]
    .sort()
    .sort((a, b) => Number(a.includes('-')) - Number(b.includes('-')));
  const all = new Set(tools.map(asTyped));
  // `orders.list` makes `orders` a namespace, which it cannot be if `orders` is a tool too.
  const isUnderTool = (tool: string): boolean =>
    [...tool.matchAll(/\./g)].some(({ index }) => all.has(asTyped(tool.slice(0, index))));
  for (const tool of sorted) {
    if (addon().isUsableName(prefix + tool) && !taken.has(asTyped(tool)) && !isUnderTool(tool))
      take(tool, tool);
  }
  for (const tool of sorted.filter((one) => !names.has(one))) {
    let name = mended(prefix, tool);
    while (taken.has(asTyped(name))) name += '_';
    take(tool, name);
  }
  return names;
}
