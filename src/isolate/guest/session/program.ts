// One script of a session, in a task that has run the session's earlier scripts.

import { createFunctions } from '../calls.ts';
import { warn } from '../console.ts';
import { forgetErrors } from '../failure.ts';
import type { Position, Setup } from '../host.ts';
import { Graph, type Unit } from '../modules/graph.ts';
import { Offered } from '../modules/offered.ts';
import { pinModules } from '../modules/pins.ts';
import { describeWorldOf, finishing, type Program } from '../program.ts';
import { refusal } from '../script.ts';
import { AS_IT_IS, compileAsItIs, prepare, type Prepared } from '../source/prepare.ts';
import { sourceMapOf } from '../source/source-map.ts';
import { type Declared, HOISTED } from '../source/variables.ts';
import {
  compileAfter,
  describe,
  FUNCTION_LINES,
  lineCountOf,
  SESSION_PARAMETER,
} from '../source/wrapper.ts';
import { beginScript, setSourceMap } from '../stack.ts';
import { defineProperty } from '../values/primordials.ts';
import { acceptChanges, reportAll, reportChanges } from './changes.ts';
import {
  declare,
  defineImport,
  defineVariable,
  endScript,
  giveGlobals,
  givenAs,
  isTaken,
  peek,
  withPlainObjects,
} from './scope.ts';

type Globals = Record<string, unknown>;
type AtEnd = (value: unknown) => unknown;

const MAY_DECLARE = /\b(?:const|let|var|function|class)\b/;
/** The lines before the code: the function constructor's, and the prologue. */
const LINES_BEFORE = [...FUNCTION_LINES, undefined];

/** The modules belong to the session, so a second import gives the same instance. */
let offered: Offered | undefined;
let graph: Graph | undefined;

/** Hands over the declared functions, and declares the names that must not outlast the script. */
function prologueOf({ lexical, vars, functions, imports, strict }: Declared): string {
  const own = [...lexical, ...vars, ...functions, ...imports].filter(isTaken);
  return (
    (strict || imports.length > 0 ? "'use strict';" : '') +
    `var {${own.join()}} = ${SESSION_PARAMETER}([${functions.map((name) => HOISTED + name).join()}]);`
  );
}

/** A module that has the script's imports, each on the line that it would have in the compiled code. */
function moduleOfImports(imports: [string, Position][], names: string[]): string {
  let text = '';
  let line = 1 - LINES_BEFORE.length;
  for (const [declaration, [at, column]] of imports) {
    text += at > line ? '\n'.repeat(at - line) + ' '.repeat(column - 1) : ';';
    text += declaration;
    line = Math.max(line, at) + lineCountOf(declaration) - 1;
  }
  return `${text}\nexport default [${names.map((name) => `() => ${name}`).join()}];`;
}

export class SessionProgram implements Program {
  returned = true;
  /** The variables that the script declares, with the values that they had before it. */
  readonly #before = new Map<string, unknown>();

  constructor(
    private readonly setup: Setup,
    private readonly source: string,
  ) {
    endScript();
    forgetErrors();
    beginScript(setup.script as number);
    acceptChanges();
    offered?.offerTo(setup);
    describeWorldOf(setup, source);
  }

  get graph(): Graph {
    offered ??= new Offered(this.setup);
    return (graph ??= new Graph(offered));
  }

  start(input: unknown, globals: Globals | undefined): Promise<unknown> {
    if (this.setup.purpose === 'describe') return Promise.resolve();
    const [prepared, body] = withPlainObjects(() => {
      giveGlobals({ ...createFunctions(this.setup), ...globals, input });
      return this.#read();
    });
    // RegExp.lastMatch and its kin would show what the guest matched last.
    /^/.test('');
    return body(finishing(this, prepared, input));
  }

  #read(): [Prepared, (atEnd: AtEnd) => Promise<unknown>] {
    const plain = MAY_DECLARE.test(this.source) ? undefined : compileAsItIs(this.source);
    if (plain) {
      setSourceMap(sourceMapOf([], FUNCTION_LINES));
      return [{ ...AS_IT_IS, code: this.source, layers: [] }, plain];
    }
    const prepared = prepare(this.source, this.setup.ample, { inSession: true, rewrites: true });
    const body = this.#compile(prepared);
    pinModules(
      this.setup,
      prepared,
      () => this.graph,
      () => offered,
    );
    return [prepared, body];
  }

  #compile(prepared: Prepared): (atEnd: AtEnd) => Promise<unknown> {
    const { code, ending, layers, declared } = prepared;
    const body = compileAfter(declared ? prologueOf(declared) : '', code, ending);
    if (typeof body !== 'function') throw refusal(body, prepared);
    setSourceMap(sourceMapOf(layers, LINES_BEFORE, () => lineCountOf(code)));
    const run = (atEnd: AtEnd, imports: (() => unknown)[]): Promise<unknown> =>
      body(
        atEnd,
        undefined,
        (functions) => declared && this.#declare(declared, functions, imports),
      );
    const entry = this.#loadImports(prepared);
    if (entry === undefined) return (atEnd) => run(atEnd, []);
    return async (atEnd) =>
      run(atEnd, (await this.graph.evaluate(entry)).default as (() => unknown)[]);
  }

  #loadImports(prepared: Prepared): Unit | undefined {
    if (prepared.imports.length === 0) return undefined;
    const text = moduleOfImports(prepared.imports, prepared.declared?.imports ?? []);
    const entry = this.graph.addEntry(text, (problem) =>
      refusal(describe(problem, prepared.code, LINES_BEFORE.length), prepared),
    );
    this.graph.check(entry);
    return entry;
  }

  /** Gives the values of the names that the prologue declares. */
  #declare(declared: Declared, functions: object[], imports: (() => unknown)[]): Globals {
    for (const names of [declared.lexical, declared.vars, declared.functions, declared.imports]) {
      for (const name of names) this.#before.set(name, peek(name)?.value);
    }
    for (const name of this.#before.keys()) {
      if (isTaken(name))
        warn(
          `The global ${name} exists already, so later scripts will not see this script's ${name}`,
        );
    }
    declare(declared, this.source);
    const own = Object.create(null) as Globals;
    for (const name of [...declared.lexical, ...declared.vars]) own[name] = givenAs(name);
    for (const name of declared.blankVars) own[name] = undefined;
    declared.functions.forEach((name, i) => {
      const value = defineProperty(functions[i], 'name', {
        __proto__: null,
        value: name,
      } as PropertyDescriptor);
      if (isTaken(name)) own[name] = value;
      else defineVariable(name, value);
    });
    declared.imports.forEach((name, i) => {
      const get = imports[i] as () => unknown;
      if (isTaken(name)) own[name] = get();
      else defineImport(name, get);
    });
    return own;
  }

  /** A script that threw may not have reached a declaration, whose variable then has its old value. */
  reportVariables(threw: boolean): void {
    if (this.setup.purpose === 'describe') return reportAll();
    reportChanges(this.source, () =>
      [...this.#before.keys()].filter(
        (name) => !threw || !Object.is(this.#before.get(name), peek(name)?.value),
      ),
    );
  }

  end(): void {
    endScript();
  }
}
