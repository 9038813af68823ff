// The program of a compiled script that knows which names the script uses. choice.ts says when it runs.

import type { Setup } from '../host.ts';
import type { Graph } from '../modules/graph.ts';
import type { Offered } from '../modules/offered.ts';
import type { Program } from '../program.ts';
import type { Prepared } from '../source/prepare.ts';
import type { Body } from '../source/wrapper.ts';
import { apply, define, hasOwn, keys } from '../values/primordials.ts';
import { SCOPE, type Scope } from './edits.ts';
import { namesOfBuiltIns, updateGlobals } from './globals.ts';
import { compileHelpers, type Helpers, loadImports, readHelpers } from './helpers.ts';
import { tools } from './lent.ts';
import { meaningBesidesColumn, Meanings, type Names } from './meanings.ts';
import { checkFormula } from './mistakes.ts';
import { checkResult } from './result.ts';
import { asWritten, rewrite, rewriteHelpers } from './rewrite.ts';
import { enterRow, type Row } from './row.ts';
import { SPREADSHEET } from './spreadsheet.ts';
import { explainSyntax, refuseMisread } from './syntax-errors.ts';
import { Tree } from './tree.ts';
import { usedFields } from './used-fields.ts';

type Globals = Record<string, unknown>;

interface PreparedFormula extends Prepared {
  helpers?: Helpers;
}

/** The code for one set of meanings of the script's names. It is made anew when they change. */
interface Binding {
  meanings: Meanings;
  body: Body;
  scope: Scope;
  /** Runs the helpers, given the values of their imports. Absent if the script uses no helper. */
  runHelpers?: (imported: unknown[]) => unknown;
  /** It is written to give `undefined` at times, or uses a host function, perhaps for its effect. */
  mayGiveNothing: boolean;
}

const NO_GLOBALS: Globals = {};
const NO_IMPORTS: unknown[] = [];

function prepareFormula(setup: Setup, source: string): PreparedFormula {
  const { fields, helpers } = setup.formula ?? {};
  const read = helpers === undefined ? {} : { helpers: readHelpers(helpers, setup.ample) };
  let prepared: Prepared;
  try {
    prepared = tools.prepare(source, setup.ample);
  } catch (thrown) {
    throw fields === undefined ? thrown : explainSyntax(thrown as Error, source, fields);
  }
  if (fields && setup.purpose === 'compile') refuseMisread(source, prepared.layers, fields);
  return { ...prepared, ...read };
}

export class CompiledProgram implements Program {
  returned = true;
  #offered: Offered | undefined;
  #graph: Graph | undefined;
  readonly #prepared: PreparedFormula;
  readonly #tree: Tree;
  /** Whether an input may leave globals behind, or read some that the code does not name. */
  readonly #isOpen: boolean;
  readonly #names: Names;
  /** Whether the members of an input become globals. With fields, none does. */
  readonly #spreadsInput: boolean;
  /** The free names of the script and its helpers. */
  readonly #used: string[];
  /** Those that a column of the same name takes over in the script, without becoming a global. */
  readonly #contested: string[];
  #binding: Binding | undefined;
  /** The members of the last input that became globals. */
  #columns = NO_GLOBALS;
  /** Whether each name that a column has had is taken. */
  readonly #taken = new Map<string, boolean>();
  #loadImports: (() => Promise<unknown[]>) | undefined;

  constructor(
    private readonly setup: Setup,
    source: string,
  ) {
    tools.describeWorldOf(setup, source);
    const { fields, helpers: helpersSource, input_as_globals = false } = setup.formula ?? {};
    const functions = tools.createFunctions(setup);
    this.#prepared = setup.prepared ?? prepareFormula(setup, source);
    const { code, imports, helpers } = this.#prepared;
    const statements = tools.parseBody(code);
    // V8 knows some syntax that the parser does not.
    const isParsed = Array.isArray(statements);
    if (!isParsed && (fields ?? helpers))
      throw tools.runtimeError('SYNTAX_ERROR', statements.message, statements.position);
    const declarations = tools.parseBody(imports.map(([text]) => text).join('\n'));
    this.#tree = new Tree(
      code,
      isParsed ? statements : [],
      Array.isArray(declarations) ? declarations : [],
    );
    this.#isOpen = !isParsed || setup.allowEval || this.#tree.isOpen || helpers?.isOpen === true;
    this.#spreadsInput = input_as_globals && fields === undefined;
    this.#names = {
      fields: fields && new Set(fields),
      columns: new Set(),
      helpers: new Set(helpers?.declared),
      globals: NO_GLOBALS,
      functions,
      sheet: (fields ?? helpersSource) === undefined ? {} : SPREADSHEET,
      builtIns: namesOfBuiltIns(),
    };
    const own = new Set(Array.from(this.#tree.free, ({ name }) => name));
    this.#used = [...new Set([...own, ...(helpers?.free.map(([name]) => name) ?? [])])];
    this.#contested = this.#spreadsInput ? [...own].filter((name) => this.#isTaken(name)) : [];
  }

  get graph(): Graph {
    this.#offered ??= new tools.Offered(this.setup);
    return (this.#graph ??= new tools.Graph(this.#offered));
  }

  start(whole: unknown, given: Globals | undefined): Promise<unknown> | undefined {
    const globals = given ?? NO_GLOBALS;
    if (this.setup.purpose === 'compile') return Promise.resolve(this.#compile(globals));
    const { fields } = this.#names;
    const input = fields ? enterRow(whole as Row, fields) : whole;
    const row = this.#spreadsInput ? tools.separateCopy(input as Row) : (input as Row);
    const previous = this.#columns;
    const columns = (this.#columns = this.#columnsOf(row, globals));
    const last = this.#binding;
    let binding: Binding;
    try {
      binding = last && this.#fits(last, row, globals) ? last : this.#bind(row, globals);
    } catch (thrown) {
      // An earlier input may have replaced a built-in that the binding needs.
      if (last === undefined) throw thrown;
      return undefined;
    }
    const { names } = binding.meanings;
    const hidesSleep = hasOwn(columns, 'sleep') || hasOwn(previous, 'sleep');
    if (binding === last && names.globals === globals && !this.#isOpen && !hidesSleep) {
      updateGlobals(input, columns, previous);
    } else {
      names.globals = globals;
      if (!tools.replaceGlobals({ ...columns, ...names.functions, ...globals, input }))
        return undefined;
    }
    binding.scope.row = row;
    if (binding.runHelpers === undefined || this.#loadImports === undefined)
      return this.#run(binding, input, NO_IMPORTS);
    return this.#loadImports().then((imported) => this.#run(binding, input, imported));
  }

  accept(result: unknown): void {
    if (this.#names.fields === undefined || this.setup.purpose === 'compile') return;
    if (result === undefined && this.#binding?.mayGiveNothing !== true)
      throw new Error('The formula gives no result for this row');
    checkResult(result);
  }

  reword(thrown: unknown): void {
    try {
      if (thrown instanceof TypeError) thrown.message = asWritten(thrown.message);
    } catch {
      // The script has made its own error unchangeable, and it is reported as it is.
    }
  }

  #run(
    { body, scope, runHelpers }: Binding,
    input: unknown,
    imported: unknown[],
  ): Promise<unknown> {
    scope.helpers = runHelpers?.(imported);
    this.returned = true;
    return body(tools.finishing(this, this.#prepared, input));
  }

  #compile(globals: Globals): unknown[] {
    const meanings = this.#meaningsFor({}, globals);
    if (meanings.names.fields) checkFormula(this.#prepared, meanings, this.setup);
    this.#bind({}, globals);
    const sources = [...(this.#offered?.sources ?? [])];
    return [this.#prepared, sources, usedFields(this.#prepared, meanings)];
  }

  /** Whether something other than a column has this name, and must stay a global or in reach. */
  #isTaken(name: string): boolean {
    let isTaken = this.#taken.get(name);
    if (isTaken === undefined) {
      const meaning = meaningBesidesColumn(name, this.#names);
      const isFree = meaning === 'unknown' || (meaning === 'builtIn' && name === 'sleep');
      isTaken = name === SCOPE || name in Object.prototype || !isFree;
      this.#taken.set(name, isTaken);
    }
    return isTaken;
  }

  #columnsOf(row: Row, globals: Globals): Globals {
    if (!this.#spreadsInput) return NO_GLOBALS;
    const columns: Globals = {};
    const names = keys(row);
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as string;
      if (!this.#isTaken(name) && !hasOwn(globals, name)) columns[name] = row[name];
    }
    return columns;
  }

  /** The application's globals win over columns, so that no input can override them. */
  #meaningsFor(row: Row, globals: Globals): Meanings {
    const columns = [
      ...(this.#names.fields ?? this.#contested.filter((name) => hasOwn(row, name))),
    ];
    return new Meanings(this.#tree, {
      ...this.#names,
      globals,
      columns: new Set(columns.filter((name) => !hasOwn(globals, name))),
    });
  }

  /** Whether the script's names mean the same for this input as for the last one. */
  #fits({ meanings: { names } }: Binding, row: Row, globals: Globals): boolean {
    for (let i = 0; globals !== names.globals && i < this.#used.length; i++) {
      const name = this.#used[i] as string;
      if (hasOwn(globals, name) !== hasOwn(names.globals, name)) return false;
    }
    for (let i = 0; i < this.#contested.length; i++) {
      const name = this.#contested[i] as string;
      if ((hasOwn(row, name) && !hasOwn(globals, name)) !== names.columns.has(name)) return false;
    }
    return true;
  }

  #bind(row: Row, globals: Globals): Binding {
    this.#binding = undefined;
    const prepared = this.#prepared;
    const meanings = this.#meaningsFor(row, globals);
    const scope: Scope = { row, helpers: undefined, sheet: SPREADSHEET };
    const changed = this.setup.formula && rewrite(prepared, meanings, scope);
    if (changed && changed.code !== prepared.code) define(tools.root, SCOPE, scope, false);
    const graph = (): Graph => this.graph;
    const body = tools.compile({ ...prepared, ...changed }, graph);
    const runHelpers = prepared.helpers && this.#bindHelpers(prepared.helpers, meanings, scope);
    if (this.setup.purpose !== 'share') {
      const code = `${prepared.code}\n${prepared.helpers?.code ?? ''}`;
      tools.pinModules(this.setup, { ...prepared, code }, graph, () => this.#offered);
    }
    const mayGiveNothing =
      this.#tree.expectsUndefined ||
      this.#used.some(
        (name) => hasOwn(this.#names.functions, name) && !meanings.names.columns.has(name),
      );
    // RegExp.lastMatch and its kin would show what the guest matched last.
    /^/.test('');
    return (this.#binding = { meanings, body, scope, runHelpers, mayGiveNothing });
  }

  #bindHelpers(helpers: Helpers, meanings: Meanings, scope: Scope): Binding['runHelpers'] {
    const uses = [...this.#tree.free].filter((use) => meanings.of(use) === 'helper');
    const changed = uses.length > 0 && rewriteHelpers(helpers, meanings.names, scope);
    const run = compileHelpers({ ...helpers, ...changed }, [
      ...new Set(uses.map(({ name }) => name)),
    ]);
    if (helpers.imports.length > 0 && this.#loadImports === undefined) {
      const load = loadImports(helpers, this.graph);
      let loaded: Promise<unknown[]> | undefined;
      this.#loadImports = () => (loaded ??= load());
    }
    if (uses.length === 0) return undefined;
    return (imported): unknown => apply(run, undefined, imported);
  }
}
