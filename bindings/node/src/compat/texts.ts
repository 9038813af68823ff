// Values as the texts of a ledger.

import { plainText } from '../values.ts';
import { RunError } from './errors.ts';

export const SERIALIZATION_ERROR = 'RUN_SERIALIZATION_ERROR';

/** `subject` starts the message of the RunError that it throws. */
export function textOf(value: unknown, subject: string, maxBytes = Infinity): string {
  let text: string;
  try {
    text = plainText(value, 'value');
  } catch (error) {
    // What a getter of the application's threw may hold secrets.
    const why =
      (error as Error | undefined)?.name === 'RunsdkError'
        ? (error as Error).message
        : 'reading it failed';
    throw new RunError(`${subject} is not serializable: ${why}`, SERIALIZATION_ERROR);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return text;
  throw new RunError(`${subject} exceeds the ${maxBytes} byte size limit.`, SERIALIZATION_ERROR, {
    bytes,
    maxBytes,
  });
}
