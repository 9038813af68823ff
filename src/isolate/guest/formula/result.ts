// The check of what a formula with fields gives for a row.

const MAX_RESULT_DEPTH = 4;

/** Throws for NaN, an infinity or an invalid date, in the result or in its first few levels. */
export function checkResult(result: unknown, depth = 0): void {
  const verb = depth === 0 ? 'is' : 'contains';
  if (typeof result === 'number') {
    if (result - result === 0) return;
    const cause = result === result ? 'divides by zero' : 'divides by zero or uses an empty value';
    throw new Error(
      `The result ${verb} ${result} for this row. Check whether the formula ${cause}`,
    );
  }
  if (typeof result !== 'object' || result === null || depth === MAX_RESULT_DEPTH) return;
  if (result instanceof Date && Number.isNaN(result.getTime()))
    throw new Error(`The result ${verb} an invalid date for this row`);
  if (ArrayBuffer.isView(result) || kit.isProxy(result)) return;
  // By descriptors, so that a getter runs only once, when the result is copied.
  for (const key of Object.keys(result))
    checkResult(Object.getOwnPropertyDescriptor(result, key)?.value, depth + 1);
}
