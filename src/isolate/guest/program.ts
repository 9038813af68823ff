// What a task runs, from its setup: once for a run, and once for each input if it is shared.

import { createFunctions, isOffered } from './calls.ts';
import { setWorld } from './hints.ts';
import type { Setup } from './host.ts';
import { columnsOf, replaceGlobals, setGlobals } from './input-globals.ts';
import type { Server } from './libraries/fetch.ts';
import { library } from './library.ts';
import { Graph } from './modules/graph.ts';
import { importableNames, Offered } from './modules/offered.ts';
import { pinModules } from './modules/pins.ts';
import { scriptName } from './namespaces.ts';
import { compile } from './script.ts';
import { AS_IT_IS, compileAsItIs, prepare, type Prepared } from './source/prepare.ts';
import type { Body } from './source/wrapper.ts';

type Globals = Record<string, unknown>;

export interface Program {
  readonly graph: Graph;
  /** Gives nothing if an earlier input has left the task unfit for this one. */
  start(input: unknown, globals: Globals | undefined): Promise<unknown> | undefined;
  /** Its result came from a `return`, so the timers that are left are of no use. */
  readonly returned: boolean;
  /** Throws if the script must not have this result. */
  accept?(result: unknown): void;
  /** May reword an error that the script did not catch. */
  reword?(thrown: unknown): void;
  /** In a session, it is called at the end of each turn that may be the script's last. */
  reportVariables?(threw: boolean): void;
  /** In a session, it may be called once the last turn is over, to spare the next script some work. */
  end?(): void;
}

export function describeWorldOf(setup: Setup, source: string): void {
  setWorld(() => ({
    functions: setup.functions.filter((_, index) => isOffered(setup, index)).map(scriptName),
    modules: importableNames(setup),
    source,
  }));
}

/** Gives what makes the result of the last value of a script that runs to its end. */
export function finishing(
  program: { returned: boolean },
  { entry }: Prepared,
  input: unknown,
): (value: unknown) => unknown {
  return (value) => {
    if (typeof (value as { fetch?: unknown } | undefined)?.fetch === 'function')
      return library('fetch').serve(value as Server, input);
    program.returned = entry && typeof value === 'function';
    return program.returned ? (value as (input: unknown) => unknown)(input) : value;
  };
}

export class StandardProgram implements Program {
  returned = true;
  #offered: Offered | undefined;
  #graph: Graph | undefined;
  readonly #functions: Globals;
  readonly #prepared: Prepared;
  readonly #body: Body;

  constructor(
    private readonly setup: Setup,
    source: string,
  ) {
    describeWorldOf(setup, source);
    this.#functions = createFunctions(setup);
    const body = setup.prepared === undefined ? compileAsItIs(source) : undefined;
    this.#prepared =
      setup.prepared ??
      (body ? { ...AS_IT_IS, code: source, layers: [] } : prepare(source, setup.ample));
    this.#body = compile(this.#prepared, () => this.graph, body, setup.followsRun);
    if (setup.purpose !== 'share')
      pinModules(
        setup,
        this.#prepared,
        () => this.graph,
        () => this.#offered,
      );
    // RegExp.lastMatch and its kin would show what the guest matched last.
    /^/.test('');
  }

  get graph(): Graph {
    this.#offered ??= new Offered(this.setup);
    return (this.#graph ??= new Graph(this.#offered));
  }

  start(input: unknown, globals: Globals | undefined): Promise<unknown> | undefined {
    if (this.setup.purpose === 'compile')
      return Promise.resolve([this.#prepared, [...(this.#offered?.sources ?? [])]]);
    const own = { ...this.#functions, ...globals, input };
    const all = this.setup.formula ? { ...columnsOf(input as Globals), ...own } : own;
    if (this.setup.followsRun === true) {
      if (!replaceGlobals(all)) throw new Error('An earlier run has left a global that stays');
    } else if (this.setup.purpose !== 'share') setGlobals(all);
    else if (!replaceGlobals(all)) return undefined;
    this.returned = true;
    // Called as a method, it would have this object as its `this`.
    const body = this.#body;
    return body(finishing(this, this.#prepared, input));
  }
}
