// A script as the npm package `run` would run it.

import { toText } from '../codec.ts';
import { attempt } from '../failure.ts';
import { Frame, host, PromiseState, type Setup } from '../host.ts';
import { format } from '../inspect.ts';
import { Graph, type Loader } from '../modules/graph.ts';
import type { Program } from '../program.ts';
import { seedRandom } from '../random.ts';
import { compile } from '../script.ts';
import { prepareBody, syntaxError, withoutPreamble } from '../source/prepare.ts';
import { sourceMapOf } from '../source/source-map.ts';
import { stripTypes } from '../source/typescript.ts';
import { describe } from '../source/wrapper.ts';
import { nameScript, setSourceMap } from '../stack.ts';
import { harden } from './harden.ts';
import type { Configuration, Ending, ErrorRecord } from './protocol.ts';
import { byteLength, plainText, Requests } from './requests.ts';

const FILE = 'run.js';

/** Any name in it is a function, and the host says which of them it has. */
function namespace(path: string, call: (name: string, args: unknown[]) => unknown): unknown {
  return new Proxy(() => {}, {
    get: (_, key) =>
      typeof key === 'string' && key !== 'then' ? namespace(`${path}.${key}`, call) : undefined,
    set: () => false,
    apply: (_target, _self, args: unknown[]) => call(path, args),
  });
}

/** What is past the limit is dropped. */
function createConsole(maxBytes: number): object {
  let left = maxBytes;
  const levels = { log: 1, info: 2, debug: 0, error: 4 };
  const writer =
    (level: number) =>
    (...args: unknown[]): void => {
      const text = left < 0 ? '' : format(args);
      left -= byteLength(text) + 1;
      if (left >= 0) host.send(Frame.Log, level, 0, text);
    };
  return Object.fromEntries(Object.entries(levels).map(([name, level]) => [name, writer(level)]));
}

function recordOf(thrown: unknown): ErrorRecord {
  const read = (key: string, fallback: string): string =>
    attempt(() => Reflect.get(thrown as object, key), fallback);
  const message = read(
    'message',
    attempt(() => String(thrown), 'Uncaught exception'),
  );
  const stack = read('stack', '');
  const hasDetails =
    attempt(() => toText(Reflect.get(thrown as object, 'details'), 'details'), '') !== '';
  return {
    name: read('name', 'Error'),
    message,
    stack,
    details: hasDetails ? (thrown as ErrorRecord).details : undefined,
  };
}

export class CompatProgram implements Program, Loader {
  readonly graph = new Graph(this);
  readonly returned = true;
  readonly commonJs = false;
  #configuration!: Configuration;
  #requests!: Requests;

  constructor(
    private readonly setup: Setup,
    private readonly source: string,
  ) {}

  resolve(specifier: string, importer: string | undefined): string {
    const { hasLoader, module } = this.#configuration;
    if (!hasLoader) throw new ReferenceError(`could not load module '${specifier}'`);
    const from = importer ?? (module ? '<entry>' : FILE);
    return this.#requests.callAndWait('module-normalize', 'moduleLoader.normalize', [
      specifier,
      from,
    ]) as string;
  }

  load(name: string): string {
    return this.#requests.callAndWait('module-load', 'moduleLoader.load', [name]) as string;
  }

  /** It does not return: the host stops the task when it hears how the script ended. */
  start(input: unknown): undefined {
    const requests = (this.#requests = new Requests(
      (this.#configuration = input as Configuration),
    ));
    let unserializable = false;
    try {
      const result = this.#begin();
      for (host.drain(); host.promiseState(result) === PromiseState.Pending; host.drain())
        requests.awaitAnswer();
      if (host.promiseState(result) === PromiseState.Rejected) throw host.promiseResult(result);
      const { detached } = requests;
      if (detached !== undefined) requests.end({ ending: 'detached', detached });
      unserializable = true;
      requests.end(
        { ending: 'value' },
        plainText(host.promiseResult(result), 'result', 'JavaScript runtime result is'),
      );
    } catch (thrown) {
      const ending: Ending = {
        ending: 'error',
        error: recordOf(thrown),
        from: requests.origins.get(thrown as object),
        unserializable,
      };
      requests.end(ending);
    }
  }

  #begin(): Promise<unknown> {
    const { module, namespaces, syncNamespaces, seed, maxConsoleBytes } = this.#configuration;
    const requests = this.#requests;
    seedRandom(seed);
    nameScript(FILE);
    // Before the built-ins are frozen, since TypeScript's compiler sets what objects inherit.
    const run = module
      ? this.#compileModule()
      : compile(prepareBody(this.source, this.setup.ample), () => this.graph);
    const globals = Object.fromEntries<unknown>([
      ['console', createConsole(maxConsoleBytes)],
      ...namespaces.map(
        (name) => [name, namespace(name, (path, args) => requests.call(path, args))] as const,
      ),
      ...syncNamespaces.map(
        (name) =>
          [
            name,
            namespace(name, (path, args) => requests.callAndWait('sync-host', path, args)),
          ] as const,
      ),
    ]);
    harden(globals, requests.tick);
    return run(() => undefined);
  }

  #compileModule(): () => Promise<void> {
    const text = withoutPreamble(this.source);
    const stripped =
      typeof host.compileModule(FILE, text)[0] === 'number' ? undefined : stripTypes(text);
    const { code, layers } =
      stripped !== undefined && 'code' in stripped ? stripped : { code: text, layers: [] };
    const map = sourceMapOf(layers, []);
    setSourceMap(map);
    const entry = this.graph.addEntry(code, (problem) => {
      const { message, position } = describe(problem, code, 0);
      return syntaxError({ message, position: map.position(position) });
    });
    return async () => void (await this.graph.evaluate(entry));
  }
}
