// The modules of one task: what each import means, and their linking.

import { runtimeError } from '../failure.ts';
import {
  type CompileProblem,
  host,
  type ModuleRequest,
  type Position,
  PromiseState,
} from '../host.ts';
import { hasNodeBuiltIns } from '../node/globals.ts';
import { withoutPreamble } from '../source/prepare.ts';
import { stripTypes } from '../source/typescript.ts';
import { callerPosition, MODULE_PREFIX, scriptFile, sourcePosition } from '../stack.ts';
import { type CommonJs, compileCommonJs, exportsOf, moduleOf } from './common-js.ts';

/** A module that its loader has compiled itself. */
export type Compiled = Pick<Unit, 'module' | 'requests' | 'commonJs' | 'isOfPackage'>;

/** Where modules come from. `at` is the place in the script's compiled text that led to this. */
export interface Loader {
  /** The name that a specifier has in the module `importer`, or in the script. */
  resolve(specifier: string, importer: string | undefined, at: Position | undefined): string;
  load(name: string, at: Position | undefined): string | Compiled;
  /** Whether a source with no import or export is a CommonJS module. */
  commonJs: boolean;
}

export interface Unit {
  /** The script has none. */
  name: string | undefined;
  /** V8's module. A CommonJS module gets one when it has run, and its exports are known. */
  module?: number;
  requests: ModuleRequest[];
  /** What the requests mean, so far as they have been followed. */
  imported: Unit[];
  commonJs?: CommonJs;
  isLinked?: boolean;
  /** It was written for Node, and imports CommonJS modules by Node's rules. */
  isOfPackage?: boolean;
  /** The module that such a unit gets in place of `module`. */
  moduleForPackages?: number;
  /** What `require` gives for this ES module. */
  exports?: unknown;
}

function isProblem(result: readonly unknown[]): result is CompileProblem {
  return typeof result[0] !== 'number';
}

function problemIn(name: string, [error, line]: CompileProblem, at: Position | undefined): Error {
  return runtimeError(
    'SYNTAX_ERROR',
    `${error.message}, at line ${line} of the module "${name}"`,
    sourcePosition(at),
  );
}

const isEvaluating = ({ module }: Unit): boolean => host.isEvaluating(module as number);

/** Gives whether the module has run to its end. Throws what it has thrown. */
function startEvaluating({ module }: Unit): boolean {
  const evaluated = host.evaluateModule(module as number);
  const state = host.promiseState(evaluated);
  if (state === PromiseState.Rejected) throw host.promiseResult(evaluated);
  return state === PromiseState.Fulfilled;
}

export class Graph {
  readonly #units = new Map<string, Unit>();

  constructor(private readonly loader: Loader) {}

  /** Loads all that the script's own module imports. */
  addEntry(text: string, refusal: (problem: CompileProblem) => Error): Unit {
    const compiled = host.compileModule(scriptFile(), text);
    if (isProblem(compiled)) throw refusal(compiled);
    const [module, ...requests] = compiled;
    const entry = { name: undefined, module, requests, imported: [] };
    this.#follow(entry, undefined);
    return entry;
  }

  /** Loads a module and all that it imports, and runs none of it. */
  fetch(specifier: string, importer: string | undefined, at: Position | undefined): Unit {
    const unit = this.#unitOf(this.loader.resolve(specifier, importer, at), at);
    this.#follow(unit, at);
    return unit;
  }

  /** Gives the namespace of a unit whose imports are loaded. */
  async evaluate(unit: Unit, at?: Position): Promise<Record<string, unknown>> {
    this.#runCommonJsAndLink(unit, at);
    await host.evaluateModule(unit.module as number);
    return host.namespaceOf(unit.module as number);
  }

  #runCommonJsAndLink(unit: Unit, at: Position | undefined): void {
    if (unit.isLinked === true) return;
    const units = [...this.#follow(unit, at)];
    if (
      units.some((one) => one.isOfPackage === true) &&
      units.some((one) => one.module === undefined)
    )
      this.#runInOrder(unit, at);
    for (const one of units) one.module ??= moduleOf(this.#run(one, at));
    this.#link(unit, units, at);
  }

  /**
   * A CommonJS module must run before its importer can be linked. But a package may expect the ES
   * modules that it imports earlier to have run by then, so this evaluates those ahead.
   */
  #runInOrder(root: Unit, at: Position | undefined): void {
    const entered = new Set<Unit>();
    const finished = new Set<Unit>();
    /** The finished modules that no finished module imports. */
    const earlier: Unit[] = [];
    const visit = (unit: Unit): void => {
      if (entered.has(unit)) return;
      entered.add(unit);
      if (unit.module === undefined) {
        for (const one of earlier.splice(0)) {
          const needed = [...this.#follow(one, at)];
          if (!needed.every((each) => finished.has(each)) || needed.some(isEvaluating)) continue;
          this.#link(one, needed, at);
          startEvaluating(one);
        }
        unit.module ??= moduleOf(this.#run(unit, at));
      }
      const last = earlier.at(-1);
      unit.imported.forEach(visit);
      finished.add(unit);
      if (unit.isOfPackage !== true) return;
      earlier.length = earlier.lastIndexOf(last as Unit) + 1;
      earlier.push(unit);
    };
    visit(root);
  }

  /** Throws if it imports what is not exported, as far as that can be told without running any. */
  check(unit: Unit): void {
    const units = [...this.#follow(unit, undefined)];
    if (units.every(({ module }) => module !== undefined)) this.#link(unit, units, undefined);
  }

  #link(unit: Unit, units: Unit[], at: Position | undefined): void {
    for (const { module, requests, imported, isOfPackage, isLinked } of units) {
      if (isLinked === true) continue;
      requests.forEach(([specifier], i) => {
        const target = imported[i] as Unit;
        const meant =
          isOfPackage === true && target.commonJs !== undefined
            ? (target.moduleForPackages ??= moduleOf(this.#run(target, at), true))
            : target.module;
        host.bindImport(module as number, specifier, meant as number);
      });
    }
    const problem = host.linkModule(unit.module as number);
    if (problem?.[3] === scriptFile())
      throw runtimeError(
        'SYNTAX_ERROR',
        problem[0].message,
        sourcePosition([problem[1], problem[2]]),
      );
    if (problem !== undefined)
      throw problemIn(problem[3]?.slice(MODULE_PREFIX.length) ?? '', problem, at);
    for (const one of units) one.isLinked = true;
  }

  /** `import()`, in the code that V8 knows as `file`. */
  async importDynamically(specifier: string, file: unknown): Promise<unknown> {
    const at = callerPosition();
    const inModule = typeof file === 'string' && file.startsWith(MODULE_PREFIX);
    // The importer may itself be in the middle of its evaluation.
    await Promise.resolve();
    return this.evaluate(
      this.fetch(specifier, inModule ? file.slice(MODULE_PREFIX.length) : undefined, at),
      at,
    );
  }

  /** The global `require`. As in Node, a missing module is an ordinary exception with a `code`. */
  requireInScript(specifier: unknown): unknown {
    if (typeof specifier !== 'string') throw new TypeError('require takes the name of a module');
    const at = callerPosition();
    let unit: Unit;
    try {
      unit = this.fetch(specifier, undefined, at);
    } catch (thrown) {
      const { code, message } = thrown as Error & { code?: string };
      throw code === 'MODULE_NOT_FOUND' ? Object.assign(new Error(message), { code }) : thrown;
    }
    return this.#run(unit, at);
  }

  #require(specifier: string, importer: string | undefined, at: Position | undefined): unknown {
    return this.#run(this.fetch(specifier, importer, at), at);
  }

  /** Gives the unit and all that it leads to. */
  #follow(root: Unit, at: Position | undefined): Set<Unit> {
    const places = new Map([[root, at]]);
    for (const [unit, place] of places) {
      unit.requests.forEach(([specifier, line, column], i) => {
        const from: Position | undefined = unit.name === undefined ? [line, column] : place;
        const imported = (unit.imported[i] ??= this.#unitOf(
          this.loader.resolve(specifier, unit.name, from),
          from,
        ));
        if (!places.has(imported)) places.set(imported, from);
      });
    }
    return new Set(places.keys());
  }

  #unitOf(name: string, at: Position | undefined): Unit {
    const unit = this.#units.get(name) ?? this.#load(name, at);
    this.#units.set(name, unit);
    return unit;
  }

  #load(name: string, at: Position | undefined): Unit {
    const loaded = this.loader.load(name, at);
    return typeof loaded === 'string'
      ? this.#compile(name, withoutPreamble(loaded), at)
      : { name, imported: [], ...loaded };
  }

  #compile(name: string, code: string, at: Position | undefined, mayHaveTypes = true): Unit {
    const commonJs = this.loader.commonJs ? compileCommonJs(name, code) : undefined;
    if (commonJs !== undefined) return { name, requests: [], imported: [], commonJs };
    const compiled = host.compileModule(MODULE_PREFIX + name, code);
    if (!isProblem(compiled)) {
      const [module, ...requests] = compiled;
      return { name, module, requests, imported: [] };
    }
    const stripped = mayHaveTypes ? stripTypes(code) : undefined;
    if (stripped !== undefined && 'code' in stripped)
      return this.#compile(name, stripped.code, at, false);
    // V8 stops at the first type.
    const further = stripped !== undefined && stripped.position[0] > compiled[1];
    throw problemIn(
      name,
      further ? [new SyntaxError(stripped.message), ...stripped.position] : compiled,
      at,
    );
  }

  #run(unit: Unit, at: Position | undefined): unknown {
    const { name, commonJs } = unit;
    if (commonJs !== undefined) return commonJs((specifier) => this.#require(specifier, name, at));
    return (unit.exports ??= exportsOf(this.#evaluateAtOnce(unit, at)));
  }

  #evaluateAtOnce(unit: Unit, at: Position | undefined): Record<string, unknown> {
    const refusal = (reason: string): Error =>
      new TypeError(
        `The module "${unit.name ?? ''}" is an ES module, which require cannot load${reason}`,
      );
    if (!hasNodeBuiltIns()) throw refusal('');
    this.#runCommonJsAndLink(unit, at);
    if ([...this.#follow(unit, at)].some(isEvaluating)) throw refusal(' in a cycle of imports');
    if (!startEvaluating(unit)) throw refusal(', since it awaits. Use import');
    return host.namespaceOf(unit.module as number);
  }
}
