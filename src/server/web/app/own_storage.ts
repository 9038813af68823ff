// A Chromium that blocks third-party cookies also denies a frame of another site its storage. The
// shell then keeps the storage, as it does for an opaque frame. A page needs the content before its
// first line, so a copy travels from page to page in `window.name`.

import type { StorageChanges, StorageContent as Content, StorageName } from '../bridge.ts';
import { Map, parent, Set } from '../globals.ts';
import { provideStorage } from './opaque/storage.ts';

const NAMES: StorageName[] = ['localStorage', 'sessionStorage'];

function hasStorage(): boolean {
  try {
    return Boolean(localStorage);
  } catch {
    return false;
  }
}

function contentIn(text: string): Content {
  const [local, session] = JSON.parse(text || '[]') as [string, string][][];
  return { localStorage: new Map(local), sessionStorage: new Map(session) };
}

/** The copy lacks what was written while the page was on its way, here or in another tab. */
function missedChanges(name: StorageName, copy: Content, now: Content, kept: Content) {
  const entries = [...new Set([...copy[name].keys(), ...kept[name].keys()])]
    .filter((key) => copy[name].get(key) === now[name].get(key))
    .filter((key) => copy[name].get(key) !== kept[name].get(key))
    .map((key): [string, string | null] => [key, kept[name].get(key) ?? null]);
  return { name, entries } satisfies StorageChanges;
}

export function ensureStorage(): void {
  const text = window.name;
  if (hasStorage()) return void (window.name = '');
  const setName = Reflect.getOwnPropertyDescriptor(window, 'name')!.set!.bind(window);
  // Many a script has a global variable called `name`.
  Object.defineProperty(window, 'name', { value: '', writable: true, configurable: true });

  const content = contentIn(text);
  let isSaveDue = false;
  const save = () => {
    if (isSaveDue) return;
    isSaveDue = true;
    queueMicrotask(() => {
      isSaveDue = false;
      setName(JSON.stringify(NAMES.map((name) => [...content[name]])));
    });
  };
  const { port1, port2 } = new MessageChannel();
  provideStorage(content, port1, save);
  // The shell's first message has all that it keeps, and the later ones have changes.
  const takeChanges = port1.onmessage;
  port1.onmessage = ({ data: kept }: MessageEvent<Content>) => {
    port1.onmessage = takeChanges;
    const copy = contentIn(text);
    for (const data of NAMES.map((name) => missedChanges(name, copy, content, kept)))
      port1.dispatchEvent(new MessageEvent('message', { data }));
  };
  parent.postMessage({ storage: true }, '*', [port2]);
}
