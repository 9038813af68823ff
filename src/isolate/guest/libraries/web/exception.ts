/** The legacy codes of the names that can occur here. */
const CODES = new Map([
  ['IndexSizeError', 1],
  ['InvalidCharacterError', 5],
  ['NotFoundError', 8],
  ['NotSupportedError', 9],
  ['InvalidStateError', 11],
  ['SyntaxError', 12],
  ['InvalidAccessError', 15],
  ['TypeMismatchError', 17],
  ['SecurityError', 18],
  ['NetworkError', 19],
  ['AbortError', 20],
  ['QuotaExceededError', 22],
  ['TimeoutError', 23],
  ['DataCloneError', 25],
]);

export class DOMException extends Error {
  constructor(message: unknown = '', name: string | { name?: string; cause?: unknown } = 'Error') {
    const options = typeof name === 'object' ? name : { name };
    super(String(message), options);
    const value = String(options.name ?? 'Error');
    Object.defineProperty(this, 'name', { configurable: true, value });
  }

  get code(): number {
    // An older run got 0 for this name.
    if (this.name === 'InvalidAccessError' && !kit.hasNodeBuiltIns()) return 0;
    return CODES.get(this.name) ?? 0;
  }
}
