// The operations of a REST API as functions. See docs/openapi.md.

import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';

import { Capability, type Credential, type Hook } from './capabilities.ts';
import type { Ruling } from './types.ts';

export interface OpenApiOptions {
  /** A Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 description: its file, its text, or its data. */
  spec: string | URL | object;
  /** The operations' paths are appended to this URL, in place of the description's server. */
  url: string;
  /** For operations that name a server of their own: the URL to use for each such server. */
  servers?: Readonly<Record<string, string>>;
  credential?: Credential;
  /** Headers for every request. Scripts cannot change them. */
  headers?: Readonly<Record<string, string>>;
  /** Patterns for an operation's id or name, for `METHOD /path`, or for `tag:NAME`. */
  include?: readonly string[];
  exclude?: readonly string[];
  /** The verdict for GET and HEAD. The default is `allow`. */
  reads?: Ruling['verdict'];
  /** The verdict for other methods. By default they ask, unless the runtime has a policy. */
  writes?: Ruling['verdict'];
  /** With `drop`, a key that the schema does not list is left out. By default the call is refused. */
  unknownKeys?: 'refuse' | 'drop';
  /** The private addresses or networks that the host may resolve to. */
  addresses?: readonly string[];
  labels?: readonly string[];
  /** How long one request may take. The default is 600,000. */
  timeoutMs?: number;
  /** The largest body, after decompression. The default is 8 MiB. */
  maxBytes?: number;
  caFile?: string;
  /** The URL of a proxy, or `env` to take it from the environment. */
  proxy?: string;
}

function pathOrText(spec: unknown): unknown {
  if (spec instanceof URL) return spec.protocol === 'file:' ? fileURLToPath(spec) : spec.href;
  if (spec instanceof Uint8Array) return new TextDecoder().decode(spec);
  return typeof spec === 'object' && spec !== null ? JSON.stringify(spec) : spec;
}

/**
 * Gives scripts a function for each operation of an API, in the namespace that you choose:
 * `functions: { pets: openapi({ spec: 'petstore.yaml', url }) }`.
 */
export function openapi(options: OpenApiOptions): Capability {
  const id = randomUUID();
  const given = { ...options, spec: pathOrText(options.spec) };
  const { callback, ...credential } = options.credential ?? {};
  if (typeof callback !== 'function') return new Capability(undefined, { openapi: given, id });
  const hook = `openapi ${id}`;
  return new Capability(
    undefined,
    { openapi: { ...given, credential }, id, hook },
    new Map<string, Hook>([[hook, callback]]),
  );
}
