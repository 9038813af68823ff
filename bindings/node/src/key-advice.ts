// Says what to do about a key that a schema would leave out.

import leven from 'leven';

export interface IgnoredKey {
  /** The way to the object that has the key. */
  path: unknown[];
  key: string;
  /** The keys that the object takes. */
  fields: readonly string[];
  /** Another branch of a union has the key. It would take the value too, or has a problem with it. */
  otherBranch?: 'fits' | 'unknown' | { problem: string };
}

const MOST_LISTED = 10;

/** The spellings amount_cents and amountCents are the same to a reader. */
export const folded = (name: string): string =>
  name.slice(0, 256).replaceAll(/[-_]/g, '').toLowerCase();

/** As `Unlikeness` in src/base/text/nearest.cc, so that the core's advice is the same. */
function unlikeness(a: string, b: string): number {
  const distance = leven(a, b);
  if (distance <= 1) return distance;
  let at = 0;
  while (a[at] === b[at]) at++;
  if (a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2) === b) return 1;
  const holdsOther = Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a));
  return holdsOther ? 2 : 1 + distance;
}

/** To name an unrelated field as the nearest would steer a model to it. */
function fieldsText(key: string, fields: readonly string[]): string {
  const distance = (name: string): number => unlikeness(folded(key), folded(name));
  const names = [...new Set(fields)].sort((a, b) => distance(a) - distance(b));
  const [nearest] = names;
  if (nearest === undefined) return '';
  if (distance(nearest) <= 2 + key.length / 5) return `; the nearest is "${nearest}"`;
  const listed = names.slice(0, MOST_LISTED).map((name) => `"${name}"`);
  return `; there are ${listed.join(', ')}${names.length > MOST_LISTED ? ' and more' : ''}`;
}

export function adviceOn({ key, fields, otherBranch }: IgnoredKey): string {
  if (otherBranch === undefined) return `no such field${fieldsText(key, fields)}`;
  const cause = 'no such field in the first branch of the union that fits, which would drop it';
  if (typeof otherBranch === 'object')
    return `${cause}. The branch that has it does not fit (${otherBranch.problem})`;
  const remedy = 'can put the branch that has it first, or make each branch a strict object';
  return `${cause}. ${otherBranch === 'fits' ? 'The' : 'If another branch fits too, the'} developer ${remedy}`;
}
