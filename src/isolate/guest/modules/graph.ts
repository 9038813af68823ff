// The modules of one task: what each import means, and their linking.

import { runtimeError } from '../failure.ts';
import { type CompileProblem, host, type ModuleRequest, type Position } from '../host.ts';
import { withoutPreamble } from '../source/prepare.ts';
import { stripTypes } from '../source/typescript.ts';
import { callerPosition, MODULE_PREFIX, scriptFile, sourcePosition } from '../stack.ts';
import { type CommonJs, compileCommonJs, moduleOf } from './common-js.ts';

/** A module that needs no compiling. It gives the same exports each time. */
export type Ready = () => unknown;

/** Where modules come from. `at` is the place in the script's compiled text that led to this. */
export interface Loader {
  /** The name that a specifier has in the module `importer`, or in the script. */
  resolve(specifier: string, importer: string | undefined, at: Position | undefined): string;
  load(name: string, at: Position | undefined): string | Ready;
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
    const units = [...this.#follow(unit, at)];
    for (const one of units) one.module ??= moduleOf(this.#run(one, at));
    this.#link(unit, units, at);
    await host.evaluateModule(unit.module as number);
    return host.namespaceOf(unit.module as number);
  }

  /** Throws if it imports what is not exported, as far as that can be told without running any. */
  check(unit: Unit): void {
    const units = [...this.#follow(unit, undefined)];
    if (units.every(({ module }) => module !== undefined)) this.#link(unit, units, undefined);
  }

  #link(unit: Unit, units: Unit[], at: Position | undefined): void {
    for (const { module, requests, imported } of units) {
      requests.forEach(([specifier], i) =>
        host.bindImport(module as number, specifier, imported[i]?.module as number),
      );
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

  require(specifier: string, importer: string | undefined, at: Position | undefined): unknown {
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
      : { name, requests: [], imported: [], commonJs: loaded };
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

  #run({ name, commonJs }: Unit, at: Position | undefined): unknown {
    if (commonJs === undefined)
      throw new TypeError(`The module "${name ?? ''}" is an ES module, which require cannot load`);
    return commonJs((specifier) => this.require(specifier, name, at));
  }
}
