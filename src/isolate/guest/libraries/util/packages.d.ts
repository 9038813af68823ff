// The packages behind Node's modules that come without types, as far as the libraries use them.

declare module '@chainner/node-path' {
  export interface Parts {
    root?: string;
    dir?: string;
    base?: string;
    name?: string;
    ext?: string;
  }
  export interface Path {
    resolve(...paths: string[]): string;
    normalize(path: string): string;
    isAbsolute(path: string): boolean;
    join(...paths: string[]): string;
    relative(from: string, to: string): string;
    toNamespacedPath(path: string): string;
    dirname(path: string): string;
    basename(path: string, suffix?: string): string;
    extname(path: string): string;
    format(parts: Parts): string;
    parse(path: string): Parts;
    sep: string;
    delimiter: string;
  }
  export const posix: Path;
  export const win32: Path;
}

declare module 'events/events.js' {
  export type Listener = ((...args: unknown[]) => unknown) & { listener?: Listener };
  export default class EventEmitter {
    static defaultMaxListeners: number;
    static init(this: EventEmitter): void;
    on(type: PropertyKey, listener: Listener): this;
    once(type: PropertyKey, listener: Listener): this;
    removeListener(type: PropertyKey, listener: Listener): this;
    emit(type: PropertyKey, ...args: unknown[]): boolean;
    listeners(type: PropertyKey): Listener[];
    rawListeners(type: PropertyKey): Listener[];
    listenerCount(type: PropertyKey, listener?: Listener): number;
    getMaxListeners(): number;
    setMaxListeners(count: number): this;
  }
}

declare module 'unenv/node/querystring' {
  type Coder = (text: string) => string;
  export function escape(value: unknown): string;
  export function parse(
    text: string,
    separator?: string,
    equals?: string,
    options?: { maxKeys?: number; decodeURIComponent?: Coder },
  ): Record<string, string | string[]>;
  export function stringify(
    object: unknown,
    separator?: string,
    equals?: string,
    options?: { encodeURIComponent?: Coder },
  ): string;
}

declare module 'unenv/node/url' {
  export class Url {
    host: string | null;
    hostname: string | null;
    parseHost(): void;
    parse(text: string, parseQuery?: boolean, slashesDenoteHost?: boolean): this;
    format(): string;
    resolve(relative: string | Url): string;
    resolveObject(relative: string | Url): Url;
  }
  export function fileURLToPath(url: object, options: object): string;
  export function pathToFileURL(path: string, options: object): { href: string };
}
