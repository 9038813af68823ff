// The shortest way from one list of strings to another.

/** The bundler resolves this, and runs the file at the first call. */
declare function require(id: 'diff/lib/diff/array.js'): Pick<typeof import('diff'), 'diffArrays'>;

/** 1 marks an item that only the actual list has, -1 one that only the expected list has. */
export type Step = [side: -1 | 0 | 1, item: string];

interface Options {
  comparator?: (a: string, b: string) => boolean;
  /** If more edits are needed, the lists count as having nothing in common. */
  maxEditLength?: number;
}

export function difference(actual: string[], expected: string[], options: Options = {}): Step[] {
  const changes = require('diff/lib/diff/array.js').diffArrays(actual, expected, options) as
    { added: boolean; removed: boolean; value: string[] }[] | undefined;
  const marked = (side: Step[0], items: string[]): Step[] => items.map((item) => [side, item]);
  if (changes === undefined) return [...marked(1, actual), ...marked(-1, expected)];
  return changes.flatMap(({ added, removed, value }) =>
    marked(added ? -1 : removed ? 1 : 0, value),
  );
}
