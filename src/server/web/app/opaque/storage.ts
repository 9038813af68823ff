// localStorage and sessionStorage. The page works on a copy, and tells the shell of each change.

import type { StorageChanges, StorageContent, StorageName } from '../../bridge.ts';
import { StorageArea } from '../../storage_area.ts';

function storageOn(area: StorageArea, changed: (key: string, value: string | null) => void) {
  const { entries } = area;
  const set = (key: string, value: string | null) => {
    if ((entries.get(key) ?? null) === value) return true;
    if (!area.set(key, value))
      throw new DOMException(`the value of '${key}' exceeds the quota`, 'QuotaExceededError');
    changed(key, value);
    return true;
  };
  const methods = Object.setPrototypeOf(
    {
      get length() {
        return entries.size;
      },
      key: (index: number) => [...entries.keys()][index] ?? null,
      getItem: (key: unknown) => entries.get(String(key)) ?? null,
      setItem: (key: unknown, value: unknown) => void set(String(key), String(value)),
      removeItem: (key: unknown) => void set(String(key), null),
      clear: () => entries.forEach((_, key) => set(key, null)),
    },
    Storage.prototype,
  ) as object;
  // Each entry is also a property, as in `localStorage.theme`.
  return new Proxy(Object.create(methods) as Storage, {
    get: (target, key: string) => (key in target ? (target[key] as unknown) : entries.get(key)),
    has: (target, key: string) => key in target || entries.has(key),
    set: (_, key, value) => set(String(key), String(value)),
    deleteProperty: (_, key) => set(String(key), null),
    ownKeys: () => [...entries.keys()],
    getOwnPropertyDescriptor: (_, key: string) =>
      entries.has(key)
        ? { value: entries.get(key), writable: true, enumerable: true, configurable: true }
        : undefined,
  });
}

/** The maps of `content` stay up to date, and `changed` is called after each change to them. */
export function provideStorage(
  content: StorageContent,
  port: MessagePort,
  changed = () => {},
): void {
  const provide = (name: StorageName) => {
    const area = new StorageArea(name, content[name]);
    const unsent: StorageChanges['entries'] = [];
    const send = () =>
      port.postMessage({ name, entries: unsent.splice(0) } satisfies StorageChanges);
    // The shell writes each message in one transaction.
    const value = storageOn(area, (...entry) => {
      if (unsent.push(entry) === 1) queueMicrotask(send);
      changed();
    });
    Object.defineProperty(window, name, { value, configurable: true, enumerable: true });
    return area;
  };
  const areas = {
    localStorage: provide('localStorage'),
    sessionStorage: provide('sessionStorage'),
  };
  // These changes were made by the app's other pages.
  port.onmessage = ({ data: { name, entries } }: MessageEvent<StorageChanges>) => {
    for (const [key, newValue] of entries) {
      const oldValue = areas[name].entries.get(key) ?? null;
      areas[name].set(key, newValue);
      changed();
      const event = new StorageEvent('storage', { key, oldValue, newValue });
      dispatchEvent(Object.defineProperty(event, 'storageArea', { value: window[name] }));
    }
  };
}
