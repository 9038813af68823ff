// What the guest of runsdk/compat and its host (bindings/node/src/compat) say to each other.
//
// The host offers one synchronous function. The guest calls it with what it waits for, and then the
// arguments of each request that it has made since the last time. The answer settles one request.
// So the host sees every moment at which the script is idle, and alone decides the order of things.

/** The script's `input`. */
export interface Configuration {
  module: boolean;
  hasLoader: boolean;
  namespaces: string[];
  syncNamespaces: string[];
  seed: string;
  now: number;
  maxRequests: number;
  maxArgumentBytes: number;
  maxConsoleBytes: number;
}

export type RequestKind = 'host' | 'sync-host' | 'module-normalize' | 'module-load';

export interface ErrorRecord {
  name: string;
  message: string;
  code?: string;
  stack?: string;
  details?: unknown;
}

export interface Detached {
  id: number;
  name: string;
  status: 'idle' | 'pending';
}

export type Ending =
  | { ending: 'value' }
  | { ending: 'detached'; detached: Detached }
  /** With `from`, it is the error of that request, of which the host has its own record. */
  | { ending: 'error'; error: ErrorRecord; from?: number; unserializable?: boolean };

/** The first argument. A value that ends the script comes after the requests' arguments. */
export interface Exchange {
  /** If the last is not of the kind `host`, the answer must be to that one. */
  requests: [kind: RequestKind, name: string][];
  end?: Ending;
}

export interface Answer {
  /** Its place among all the requests, from 0. */
  request: number;
  now?: number;
  /** That of its value, which the core need not look into. */
  text?: string;
  error?: ErrorRecord;
}
