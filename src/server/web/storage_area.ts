// The content of a localStorage or sessionStorage, which the page and the shell each have a copy of.

import type { StorageName } from './bridge.ts';

/** In characters. */
export const QUOTAS = { localStorage: 5 << 20, sessionStorage: 1 << 20 };

// An entry counts for more than its text, which also bounds the number of entries.
export const sizeOfEntry = (key: string, value: string | null | undefined): number =>
  typeof value === 'string' ? key.length + value.length + 64 : 0;

export class StorageArea {
  #size = 0;
  readonly #quota: number;
  readonly entries: Map<string, string>;

  constructor(name: StorageName, entries: Map<string, string>) {
    this.entries = entries;
    this.#quota = QUOTAS[name];
    for (const [key, value] of entries) this.#size += sizeOfEntry(key, value);
  }

  /** A value of null removes the key. Returns false, and changes nothing, if the value does not fit. */
  set(key: string, value: string | null): boolean {
    const growth = sizeOfEntry(key, value) - sizeOfEntry(key, this.entries.get(key));
    if (growth > 0 && this.#size + growth > this.#quota) return false;
    this.#size += growth;
    if (value === null) this.entries.delete(key);
    else this.entries.set(key, value);
    return true;
  }
}
