// The messages of failed comparisons, laid out as Node lays them out.

import { difference, type Step } from '../util/difference.ts';
import { isObject } from '../util/types.ts';

/** The search for a shorter diff takes time that grows with the square of this. */
const MAX_EDITS = 1000;
/** How many equal lines a diff shows after a change. */
const CONTEXT = 5;
const MAX_LINES = 50;

const HEADINGS: Record<string, string | undefined> = {
  deepStrictEqual: 'Expected values to be strictly deep-equal:',
  partialDeepStrictEqual: 'Expected values to be partially and strictly deep-equal:',
  strictEqual: 'Expected values to be strictly equal:',
};

function show(value: unknown, customInspect = false): string {
  return kit.inspector.inspect(value, {
    compact: false,
    customInspect,
    depth: 1000,
    getters: true,
    maxArrayLength: Infinity,
    sorted: true,
  });
}

/** Two errors always differ in their stacks, which play no part in a comparison. */
function withoutStack(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const copy = Object.create(Object.getPrototypeOf(error) as object) as object;
  Object.defineProperty(copy, 'message', { value: error.message });
  if ('cause' in error) Object.defineProperty(copy, 'cause', { value: withoutStack(error.cause) });
  return Object.defineProperties(copy, Object.getOwnPropertyDescriptors({ ...error }));
}

const isReference = (value: unknown): boolean => Object(value) === value;

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 3)}...` : text;

/** For two values that each fit on a line. */
function stacked(actual: string, expected: string): string {
  const lines = `+ actual - expected\n\n+ ${actual}\n- ${expected}`;
  if (actual.length + expected.length > 80) return lines;
  const at = actual.split('').findIndex((character, i) => character !== expected[i]);
  return at < 3 ? lines : `${lines}\n${' '.repeat(at + 2)}^`;
}

function lineDiff(steps: Step[]): string {
  const lines: string[] = [];
  let equal: string[] = [];
  let hasSkipped = false;
  for (const [side, line] of steps) {
    if (side === 0) {
      equal.push(`  ${line}`);
      continue;
    }
    if (equal.length > CONTEXT + 2) {
      equal.splice(CONTEXT, equal.length - CONTEXT - 1, '...');
      hasSkipped = true;
    }
    lines.push(...equal, `${side > 0 ? '+' : '-'} ${line}`);
    equal = [];
  }
  lines.push(...equal.slice(0, CONTEXT));
  return `+ actual - expected${hasSkipped ? '\n... Skipped lines' : ''}\n\n${lines.join('\n')}`;
}

function linesDiffer(actual: string[], expected: string[], ignoresCommas: boolean): string {
  const comparator = (a: string, b: string): boolean =>
    a === b || (ignoresCommas && (a === `${b},` || b === `${a},`));
  const steps = difference(actual, expected, { comparator, maxEditLength: MAX_EDITS });
  // An equal line keeps its comma if either side has one.
  let at = 0;
  for (const step of steps) {
    const own = step[0] < 0 ? '' : (actual[at++] as string);
    if (step[0] === 0 && own.endsWith(',')) step[1] = own;
  }
  return lineDiff(steps);
}

function unequal(operator: string, actual: unknown, expected: unknown, custom: string): string {
  let [left, right] = [show(actual), show(expected)];
  // Values such as URLs show their content only through their own inspect functions.
  if (left === right && operator !== 'strictEqual')
    [left, right] = [show(actual, true), show(expected, true)];
  const byReference = isReference(actual) && typeof actual === typeof expected && expected !== null;
  let heading = HEADINGS[operator] as string;
  if (operator === 'strictEqual' && byReference)
    heading = 'Expected "actual" to be reference-equal to "expected":';

  if (!`${left}${right}`.includes('\n') && !(isObject(actual) && isObject(expected))) {
    const quotes = 2 * [actual, expected].filter((value) => typeof value === 'string').length;
    const isShort = left.length + right.length - quotes <= 12 && (actual !== 0 || expected !== 0);
    return `${custom || heading}\n${isShort ? `\n${left} !== ${right}` : stacked(left, right)}\n`;
  }
  const lines = left.split('\n');
  if (left !== right)
    return `${custom || heading}\n${linesDiffer(lines, right.split('\n'), isObject(actual))}\n`;
  heading = custom || 'Values have same structure but are not reference-equal:';
  if (lines.length <= MAX_LINES) return `${heading}\n\n${left}\n`;
  return `${heading}\n\n... Skipped lines\n${lines.slice(0, MAX_LINES).join('\n')}\n...}\n`;
}

function notUnequal(heading: string, value: unknown): string {
  const text = show(value);
  const lines = text.split('\n');
  if (lines.length === 1) return `${heading}${text.length > 5 ? '\n\n' : ' '}${text}`;
  const shown = lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES - 4), '...'] : lines;
  return `${heading}\n\n${shown.join('\n')}\n`;
}

/** The script's own message, if it gave one, replaces the heading of a diff, or else the whole text. */
export function messageFor(
  operator: string,
  actual: unknown,
  expected: unknown,
  custom: string | undefined,
): string {
  if (actual instanceof Error && expected instanceof Error)
    [actual, expected] = [withoutStack(actual), withoutStack(expected)];
  if (HEADINGS[operator]) return unequal(operator, actual, expected, custom ?? '');
  if (custom !== undefined) return custom;
  if (operator === 'notDeepStrictEqual')
    return notUnequal('Expected "actual" not to be strictly deep-equal to:', actual);
  if (operator === 'notStrictEqual') {
    const claim = isReference(actual)
      ? 'not to be reference-equal to "expected"'
      : 'to be strictly unequal to';
    return notUnequal(`Expected "actual" ${claim}:`, actual);
  }
  const [left, right] = [show(actual), show(expected)];
  if (operator === 'notDeepEqual' && left === right)
    return cut(`Expected "actual" not to be loosely deep-equal to:\n\n${left}`, 1024);
  if (operator !== 'deepEqual' && operator !== 'notDeepEqual')
    return `${cut(left, 512)} ${operator} ${cut(right, 512)}`;
  const not = operator === 'deepEqual' ? '' : 'not ';
  return [
    `Expected values ${not}to be loosely deep-equal:`,
    cut(left, 512),
    `should ${not}loosely deep-equal`,
    cut(right, 512),
  ].join('\n\n');
}
