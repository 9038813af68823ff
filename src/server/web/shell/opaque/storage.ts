// Keeps the localStorage and sessionStorage of an app whose frame has an opaque origin, by the app's
// id. The quota is enforced here, since the page's own check cannot be trusted.

import type { StorageChanges, StorageContent, StorageName } from '../../bridge.ts';
import { QUOTAS, sizeOfEntry, StorageArea } from '../../storage_area.ts';

type Entries = StorageChanges['entries'];

interface Store {
  content: Map<string, string>;
  write(entries: Entries): void;
}

const resultOf = <T>(request: IDBRequest<T>) =>
  new Promise<T>((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error!);
  });

/** It is in IndexedDB, and so takes no room from the inbox's own localStorage. */
async function lastingStore(appId: string, written: (entries: Entries) => void): Promise<Store> {
  const opening = indexedDB.open(`app ${appId}`);
  opening.onupgradeneeded = () => opening.result.createObjectStore('entries');
  const database = await resultOf(opening);
  const stored = database.transaction('entries').objectStore('entries');
  const [keys, values] = await Promise.all([
    resultOf(stored.getAllKeys()),
    resultOf(stored.getAll()),
  ]);
  return {
    content: new Map(keys.map((key, index) => [key as string, values[index] as string])),
    write(entries) {
      const transaction = database.transaction('entries', 'readwrite');
      const store = transaction.objectStore('entries');
      for (const [key, value] of entries) {
        if (value === null) store.delete(key);
        else store.put(value, key);
      }
      transaction.oncomplete = () => written(entries);
      transaction.onabort = () => reportError(transaction.error);
      transaction.commit();
    },
  };
}

/** It shares the tab's storage with the inbox, so other apps are dropped once they fill a quota. */
function tabStore(appId: string): Store {
  const prefix = `app ${appId} `;
  const all = Object.entries<string>(sessionStorage).filter(([key]) => key.startsWith('app '));
  const others = all.filter(([key]) => !key.startsWith(prefix));
  if (others.reduce((sum, entry) => sum + sizeOfEntry(...entry), 0) > QUOTAS.sessionStorage)
    for (const [key] of others) sessionStorage.removeItem(key);
  const own = all.filter(([key]) => key.startsWith(prefix));
  return {
    content: new Map(own.map(([key, value]) => [key.slice(prefix.length), value])),
    write(entries) {
      for (const [key, value] of entries) {
        if (value === null) sessionStorage.removeItem(prefix + key);
        else sessionStorage.setItem(prefix + key, value);
      }
    },
  };
}

const isEntry = (entry: unknown): entry is Entries[number] =>
  Array.isArray(entry) &&
  typeof entry[0] === 'string' &&
  (typeof entry[1] === 'string' || entry[1] === null);

/** Gives a function that connects the frame's newest page, and returns what that page starts with. */
export async function keepStorage(appId: string): Promise<(port: MessagePort) => StorageContent> {
  const otherTabs = new BroadcastChannel(`app ${appId}`);
  const stores: Record<StorageName, Store> = {
    localStorage: await lastingStore(appId, (entries) => otherTabs.postMessage(entries)),
    sessionStorage: tabStore(appId),
  };
  const areas = {
    localStorage: new StorageArea('localStorage', stores.localStorage.content),
    sessionStorage: new StorageArea('sessionStorage', stores.sessionStorage.content),
  };
  let page: MessagePort | undefined;
  otherTabs.onmessage = ({ data: entries }: MessageEvent<Entries>) => {
    for (const entry of entries) areas.localStorage.set(...entry);
    page?.postMessage({ name: 'localStorage', entries } satisfies StorageChanges);
  };
  return (port) => {
    page = port;
    port.onmessage = ({ data }: MessageEvent<Partial<StorageChanges> | null>) => {
      if (!Array.isArray(data?.entries)) return;
      const name = data.name === 'localStorage' ? data.name : 'sessionStorage';
      const entries = data.entries.filter((one) => isEntry(one) && areas[name].set(one[0], one[1]));
      stores[name].write(entries);
      // A page may write as it is unloaded, when the next one has its copy already.
      if (port !== page) page?.postMessage({ name, entries } satisfies StorageChanges);
    };
    return {
      localStorage: areas.localStorage.entries,
      sessionStorage: areas.sessionStorage.entries,
    };
  };
}
