// Finds the fields that a formula reads, for `script.fields`.

import type { AnyNode } from 'acorn';

import type { Meanings } from './meanings.ts';
import type { Formula } from './mistakes.ts';

/** All the fields, if the formula or a helper gets the input as a whole. */
export function usedFields({ entry, helpers }: Formula, meanings: Meanings): string[] {
  const { tree, names } = meanings;
  const takesWhole = (node: AnyNode): boolean => {
    const member = meanings.isInput(node) ? tree.memberOf(node) : undefined;
    return meanings.isInput(node) && (!member || meanings.fieldOf(member) === undefined);
  };
  const free = [...tree.free];
  const helpersTakeWhole =
    helpers?.free.some(([name]) => /^(?:input|globalThis)$/.test(name)) === true &&
    free.some((use) => meanings.of(use) === 'helper');
  const reachesGlobal = free.some(
    (use) => /^(?:globalThis|self|global|eval)$/.test(use.name) && meanings.of(use) === 'builtIn',
  );
  if (entry || helpersTakeWhole || reachesGlobal || free.some(takesWhole))
    return [...(names.fields ?? [])];
  return tree.nodes.flatMap((node) => meanings.fieldOf(node) ?? []);
}
