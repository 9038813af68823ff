// The globals that a script has besides the language's own.

import { createConsole } from './console.ts';
import { showHiddenState } from './inspect.ts';
import { type Libraries, library } from './library.ts';
import { installPortableMath } from './math/install.ts';
import { installNodeGlobals } from './node/globals.ts';
import { repairByteMethods } from './older-v8.ts';
import { random } from './random.ts';
import { noteBuiltIns } from './session/scope.ts';
import { sleep, timerGlobals } from './timers.ts';
import { queueMicrotask, requireModule } from './turn.ts';
import { define, defineProperty } from './values/primordials.ts';

/** The build defines it. */
declare const ARCHITECTURE: string;

/** These would show a script the garbage collector or a fine clock, or let it make code. */
const REMOVED = ['WeakRef', 'FinalizationRegistry', 'SharedArrayBuffer', 'Atomics', 'WebAssembly'];

const LAZY: { [Name in keyof Libraries]?: (keyof Libraries[Name])[] } = {
  crypto: ['crypto'],
  fetch: ['Headers', 'Request', 'Response'],
  forms: ['Blob', 'File', 'FormData'],
  streams: ['ReadableStream'],
  text: ['TextDecoder', 'TextEncoder'],
  url: ['URL', 'URLSearchParams'],
  web: [
    'AbortController',
    'AbortSignal',
    'DOMException',
    'Event',
    'EventTarget',
    'atob',
    'btoa',
    'performance',
    'structuredClone',
  ],
};

function defineLazily(name: string, from: keyof Libraries): void {
  defineProperty(globalThis, name, {
    configurable: true,
    get: () => (library(from) as Record<string, unknown>)[name],
    set: (value: unknown) => define(globalThis, name, value, false),
  });
}

export function installGlobals(): void {
  for (const name of REMOVED) Reflect.deleteProperty(globalThis, name);
  // No standard has `sleep`, so the application may use that name for something of its own.
  const globals = { ...timerGlobals, sleep, queueMicrotask, console: createConsole() };
  for (const [name, value] of Object.entries(globals)) define(globalThis, name, value, false);
  showHiddenState();
  define(Math, 'random', random, false);
  if (ARCHITECTURE !== 'x86_64') installPortableMath(globalThis);
  repairByteMethods();
  for (const [from, names] of Object.entries(LAZY)) {
    for (const name of names) defineLazily(name, from as keyof Libraries);
  }
  installNodeGlobals(requireModule);
  noteBuiltIns();
}
