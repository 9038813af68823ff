// Members that are not decoded until they are read: the large values of bindings/bridge/held.h, and
// the calls of an outcome, as in bindings/bridge/message.h.

import { inspect } from 'node:util';

import { addon, guarded, type UnreadCalls } from './native.ts';
import type { CallRecord } from './types.ts';
import { fromText, toText } from './values.ts';

type Members = Record<string, unknown>;

/** The members that are a record or a list of records, as in bindings/bridge/held.cc. */
const RECORD_KEYS = [
  'outcome',
  'calls',
  'call',
  'requests',
  'request',
  'approvals',
  'plan',
  'steps',
  'changes',
];

/** The texts of the members that have been neither read nor set. */
const unread = new WeakMap<object, Map<string, Buffer>>();

type CallVisitor = (call: CallRecord) => void;

/** For each outcome whose calls have not been read, what to do with each call when they are. */
const visitors = new WeakMap<object, CallVisitor[]>();

export const isRecordKey = (key: string): boolean => RECORD_KEYS.includes(key);

export const isUnread = (record: object, key: string): boolean =>
  unread.get(record)?.has(key) === true;

/** Reads a member, and leaves it as text if it is held. */
export function peek(record: object, key: string): unknown {
  const text = unread.get(record)?.get(key);
  return text === undefined ? (record as Members)[key] : fromText(text.toString());
}

/**
 * A copy that decodes a held member at each read, so that logging keeps none decoded. It has getters
 * because JSON.stringify keeps all that `toJSON` gave it until it has ended.
 */
function toJSON(this: Members): Members {
  const copy: Members = {};
  for (const key of Object.keys(this)) {
    Object.defineProperty(copy, key, { get: () => peek(this, key), enumerable: true });
  }
  return copy;
}

function toInspect(this: Members): Members {
  return { ...toJSON.call(this) };
}

const METHODS = {
  toJSON: { value: toJSON, configurable: true, writable: true },
  [inspect.custom]: { value: toInspect, configurable: true, writable: true },
};

/** Makes a member get its value from `read` on first use. `done` runs when it is read or set. */
function defer(record: Members, key: string, read: () => unknown, done: () => void): void {
  let value: unknown;
  let hasValue = false;
  const set = (given: unknown): void => {
    value = given;
    hasValue = true;
    done();
    // A frozen record keeps the accessors.
    Reflect.defineProperty(record, key, { value, writable: true });
  };
  const get = (): unknown => {
    if (!hasValue) set(read());
    return value;
  };
  Object.defineProperties(record, { ...METHODS, [key]: { get, set } });
}

function hold(record: Members, texts: Map<string, Buffer>): void {
  unread.set(record, texts);
  for (const key of texts.keys()) {
    const read = (): unknown => fromText((texts.get(key) as Buffer).toString());
    defer(record, key, read, () => texts.delete(key));
  }
}

function holdCalls(outcome: Members, handle: UnreadCalls): void {
  visitors.set(outcome, []);
  const read = (): unknown => {
    const { body, held } = guarded(() => addon().takeCalls(handle));
    const calls = readRecords(body, held) as CallRecord[];
    for (const visit of visitors.get(outcome) ?? []) calls.forEach(visit);
    return calls;
  };
  defer(outcome, 'calls', read, () => visitors.delete(outcome));
}

/** Visits each call of an outcome: now if its calls have been read, or else when they are. */
export function visitCalls(outcome: { calls: CallRecord[] }, visit: CallVisitor): void {
  const waiting = visitors.get(outcome);
  if (waiting === undefined) outcome.calls.forEach(visit);
  else waiting.push(visit);
}

function holdAll(records: unknown, texts: Buffer[]): void {
  if (typeof records !== 'object' || records === null) return;
  if (Array.isArray(records)) {
    for (const record of records) holdAll(record, texts);
    return;
  }
  const record = records as Members & { held?: Record<string, number> };
  for (const key of RECORD_KEYS) holdAll(record[key], texts);
  if (record.held === undefined) return;
  const places = Object.entries(record.held);
  delete record.held;
  hold(record, new Map(places.map(([key, index]) => [key, texts[index] as Buffer])));
}

/** Reads the body of a message, which came with the texts of its held values and with its calls. */
export function readRecords(
  body: string,
  texts: Buffer[] | undefined,
  calls?: UnreadCalls,
): unknown {
  const records = fromText(body) as Members;
  if (texts !== undefined) holdAll(records, texts);
  if (calls !== undefined) holdCalls((records.outcome ?? records) as Members, calls);
  return records;
}

/** The text of a member, in UTF-8. One that is held stays so, and stays outside the heap. */
export function textOfMember(record: object, key: string): Buffer {
  return unread.get(record)?.get(key) ?? Buffer.from(toText((record as Members)[key], key));
}
