// The functions that the core provides. See docs/http.md, docs/files.md and docs/kv.md.

import { RunsdkError } from './errors.ts';
import type { Ruling } from './types.ts';

type Eventually<T> = T | Promise<T>;

/** @internal */
export type Hook = (...args: never[]) => unknown;

export class Capability {
  /** @internal */
  constructor(
    /** @internal The key that it must have among the functions, if any. */ readonly name:
      string | undefined,
    /** @internal */ readonly spec: object,
    /** @internal */ readonly hooks = new Map<string, Hook>(),
  ) {}

  declare private readonly brand: never;
}

/** A credential to add to requests. Set exactly one of `env`, `secret` and `callback`. */
export interface Credential {
  env?: string;
  /** The name of a secret in the store. `{principal}` and `{scope}` are replaced by the run's. */
  secret?: string;
  /**
   * Returns the token for the principal of `currentCall()`. `rejected` is a token that has just
   * received a 401. If no token is returned, a person is asked to log in.
   */
  callback?: (rejected?: string) => Eventually<string | { loginUrl: string } | null | undefined>;
  /** The header that carries the token. The default is `Authorization: Bearer TOKEN`. */
  header?: string;
  prefix?: string;
  /** Sends the token as this query parameter, instead of in a header. */
  query?: string;
  /** Sends the token as the password of this user, with basic authentication. */
  basicUser?: string;
  loginUrl?: string;
}

export interface Endpoint {
  /** The prefix of the URLs that the endpoint covers. The host may be `*.example.com` or `*`. */
  url: string;
  methods?: readonly string[];
  /** The verdict for requests that read. The default is `allow`. */
  reads?: Ruling['verdict'];
  /**
   * The verdict for requests that write. The default is `ask` if `methods` names a method that
   * writes, and otherwise `deny`.
   */
  writes?: Ruling['verdict'];
  /** Treats a GraphQL query to exactly this URL as a read, and any other operation as a write. */
  graphql?: boolean;
  /** The private addresses or networks that the host may resolve to. */
  addresses?: readonly string[];
  labels?: readonly string[];
  credential?: Credential;
}

export interface HttpOptions {
  endpoints: readonly Endpoint[];
  /** How long one request may take. The default is 600,000. */
  timeoutMs?: number;
  /** The largest body, after decompression. The default is 8 MiB. */
  maxBytes?: number;
  caFile?: string;
  /** The URL of a proxy, or `env` to take it from the environment. */
  proxy?: string;
}

/**
 * Gives scripts the standard `fetch`, limited to the endpoints: `functions: { ...http({ endpoints:
 * [{ url }] }) }`.
 */
export function http(options: HttpOptions): { fetch: Capability } {
  const hooks = new Map<string, Hook>();
  const places: number[] = [];
  const withoutHook = (endpoint: Endpoint, place: number): object => {
    const { callback, ...credential } = (Object(endpoint) as Endpoint).credential ?? {};
    if (typeof callback !== 'function') return endpoint;
    hooks.set(`fetch ${String(place)}`, callback);
    places.push(place);
    return { ...endpoint, credential };
  };
  const endpoints = Array.isArray(options.endpoints)
    ? options.endpoints.map(withoutHook)
    : options.endpoints;
  return {
    fetch: new Capability('fetch', { http: { ...options, endpoints }, hooks: places }, hooks),
  };
}

/**
 * Stores the files of a mount. Paths are relative and normalized. The methods can use
 * `currentCall()`.
 */
export interface FileBackend {
  stat(
    path: string,
  ): Eventually<
    { type?: 'file' | 'folder'; size?: number; modified?: Date } | false | null | undefined
  >;
  /** Returns the names in a folder. The name of a folder ends in a slash. */
  list(folder: string): Eventually<readonly string[]>;
  /** Returns `length` bytes, or fewer only at the end of the file. */
  read(path: string, offset: number, length: number): Eventually<Uint8Array>;
  write?(path: string, bytes: Uint8Array): unknown;
  remove?(path: string): unknown;
}

/** A folder that scripts can reach. Set either `path` or `backend`. */
export interface Mount {
  path?: string;
  backend?: FileBackend;
  writable?: boolean;
  /** Makes the mount writable, but applies a script's changes together when the script ends. */
  staged?: boolean;
  readRoles?: readonly string[];
  writeRoles?: readonly string[];
  hide?: readonly string[];
  labels?: readonly string[];
  maxBytes?: number;
  maxFiles?: number;
}

export interface FilesOptions {
  /** `read`, `write` and `staged` are a short way to define the mount `.`. */
  read?: string;
  write?: string;
  staged?: boolean;
  /** The mounts. Each key is the first segment of the paths in that mount. */
  mounts?: Readonly<Record<string, Mount>>;
  /** Whether changes need approval. The default is `true`. */
  approval?: boolean;
  /** Files to hide, as .gitignore patterns. `.env`, `.env.*` and `.git` are hidden as well. */
  hide?: readonly string[];
  /** Files of this machine that no script may reach by any name. */
  hidden?: readonly string[];
}

/**
 * Gives scripts the `files` functions, confined to folders: `functions: { ...files({ read: 'data'
 * }) }`.
 */
export function files(options: FilesOptions): { files: Capability } {
  const hooks = new Map<string, Hook>();
  const names: string[] = [];
  const withoutHooks = ([name, { backend, ...mount }]: [string, Mount]): [string, object] => {
    if (backend === undefined) return [name, mount];
    const changes = mount.writable === true || mount.staged === true;
    for (const method of ['stat', 'list', 'read', ...(changes ? ['write', 'remove'] : [])]) {
      const hook = Reflect.get(backend, method) as Hook | undefined;
      if (typeof hook !== 'function')
        throw new RunsdkError(
          'INVALID_OPTION',
          `the backend of the mount "${name}" needs ${method}()`,
        );
      // What a client of an object store returns for a write need not be a value.
      const change = async (...args: never[]): Promise<void> =>
        void (await hook.apply(backend, args));
      hooks.set(
        `files ${name} ${method}`,
        method === 'write' || method === 'remove' ? change : hook.bind(backend),
      );
    }
    names.push(name);
    return [name, mount];
  };
  const mounts = Object.fromEntries(
    Object.entries(options.mounts ?? {}).map((named) =>
      named[1] instanceof Object ? withoutHooks(named) : named,
    ),
  );
  return { files: new Capability('files', { files: { ...options, mounts }, hooks: names }, hooks) };
}

export interface KvOptions {
  /** Within a scope, all runs that use the same name and store see the same keys. */
  name?: string;
  /** The most keys in each scope. The default is 10,000. */
  maxKeys?: number;
  /** The most bytes in each scope. The default is 16 MiB. */
  maxBytes?: number;
  labels?: readonly string[];
  /** Keeps a run from overwriting a key that another run has changed since this run read it. */
  detectConflicts?: boolean;
}

/** Gives scripts key-value storage for each scope, in the run's store: `functions: { ...kv() }`. */
export function kv(options: KvOptions = {}): { kv: Capability } {
  return { kv: new Capability('kv', { kv: options }) };
}

export interface DatabaseOptions {
  /** Selects a separate database. */
  name?: string;
  /** Gives all the principals of a scope one database. By default each has its own. */
  shared?: boolean;
  /** The largest size of each database. The default is 256 MiB. */
  maxBytes?: number;
  /** How long the SQL of one call may run. The default is 5,000. */
  timeoutMs?: number;
  /** The memory for the SQL of one call. The default is 128 MiB. */
  memoryBytes?: number;
  labels?: readonly string[];
  /** Fails a run with RUN_OUTDATED at its first write, if the database changed since it read. */
  detectConflicts?: boolean;
}

/** Gives scripts an SQLite database in the run's store: `functions: { ...database() }`. */
export function database(options: DatabaseOptions = {}): { db: Capability } {
  return { db: new Capability('db', { database: options }) };
}
