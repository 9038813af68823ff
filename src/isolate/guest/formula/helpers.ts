// The code that an application gives to a formula. It runs anew for each input, so that no input
// finds what another has left in its variables.

import type { Position } from '../host.ts';
import type { Graph } from '../modules/graph.ts';
import { type Blank, blank, type Changed, positionFinder } from '../source/text.ts';
import { tools } from './lent.ts';
import { Tree } from './tree.ts';

/** Plain data, which a compiled script keeps. */
export interface Helpers extends Changed {
  /** The import declarations, which are taken out of `code`, and the names that they declare. */
  imports: string[];
  imported: string[];
  declared: string[];
  /** Those of the declared names that are neither constants nor functions. */
  variables: string[];
  /** The names that the code uses and does not declare, with their first use and whether `typeof` tests them. */
  free: [name: string, offset: number, isTested: boolean][];
  isOpen: boolean;
}

const FunctionOfText = (() => {}).constructor;
/** The function constructor puts this many lines before the code. */
const LINES_BEFORE = 2;

/** The error has no position of its own, since lines and columns are always the formula's. */
function inHelpers(message: string, at?: Position, code = 'SYNTAX_ERROR'): Error {
  const place = at === undefined ? '' : ` at line ${at[0]}, column ${at[1]}`;
  return tools.runtimeError(code, `The helpers have an error${place}: ${message}`);
}

export function helpersError({ code, layers }: Changed, offset: number, message: string): Error {
  return inHelpers(message, tools.sourceMapOf(layers, []).position(positionFinder(code)(offset)));
}

/** Throws SYNTAX_ERROR. */
export function readHelpers(source: string, ample: boolean): Helpers {
  let read: Changed;
  try {
    read = tools.prepareBody(source, ample);
  } catch (thrown) {
    throw inHelpers((thrown as Error).message, tools.positionOf(thrown as Error));
  }
  const { code, layers } = read;
  const statements = tools.parseBody(code);
  if (!Array.isArray(statements)) throw inHelpers(statements.message, statements.position);
  const tree = new Tree(code, statements);
  const { startOf, endOf } = tools;
  const blanks: Blank[] = [];
  for (const node of tree.nodes) {
    if (node.type === 'ImportDeclaration') {
      blanks.push([startOf(node), endOf(node)]);
    } else if (node.type === 'ExportNamedDeclaration' && !node.source) {
      blanks.push([startOf(node), node.declaration ? startOf(node.declaration) : endOf(node)]);
    } else if (
      /^Export\w+Declaration$/.test(node.type) ||
      (node.type === 'ReturnStatement' && !tree.functionAround(node))
    ) {
      throw helpersError(read, startOf(node), 'Declare each helper by its name instead');
    }
  }
  const free = new Map<string, Helpers['free'][number]>();
  for (const use of tree.free) {
    const parent = tree.parentOf(use);
    const isTested = parent?.type === 'UnaryExpression' && parent.operator === 'typeof';
    const first = free.get(use.name) ?? [use.name, startOf(use), false];
    free.set(use.name, [use.name, first[1], first[2] || isTested]);
  }
  const declared = [...tree.topLevel.keys()];
  return {
    code: blank(code, blanks, ';'),
    layers,
    imports: statements
      .filter(({ type }) => type === 'ImportDeclaration')
      .map((one) => tree.textOf(one)),
    imported: declared.filter((name) => tree.topLevel.get(name)?.type === 'ImportDeclaration'),
    declared,
    variables: [...tree.topLevel].flatMap(([name, declaration]) => {
      const statement = tree.parentOf(declaration);
      return statement?.type === 'VariableDeclaration' && statement.kind !== 'const' ? [name] : [];
    }),
    free: [...free.values()],
    isOpen: tree.isOpen,
  };
}

/**
 * Gives a function that runs the helpers, and gives an object with the `wanted` declarations. It
 * takes the values of the imports.
 */
export function compileHelpers(
  helpers: Helpers,
  wanted: string[],
): (...given: unknown[]) => unknown {
  const members = wanted.map((name) =>
    helpers.variables.includes(name)
      ? `get ${name}() { return ${name}; }, set ${name}($runsdk_to) { ${name} = $runsdk_to; }`
      : name,
  );
  const compiled = tools.host.compile<(...given: unknown[]) => unknown>(
    FunctionOfText,
    helpers.imported.join(),
    `${helpers.code}\n;return { ${members.join()} };\n//# sourceURL=${tools.MODULE_PREFIX}helpers`,
  );
  if (typeof compiled === 'function') return compiled;
  const [{ message }, line, column] = compiled;
  throw inHelpers(
    message,
    tools.sourceMapOf(helpers.layers, []).position([line - LINES_BEFORE, column]),
  );
}

/** Loads the modules that the helpers import. Gives what runs them, for the imported values. */
export function loadImports(
  { imports, imported }: Helpers,
  graph: Graph,
): () => Promise<unknown[]> {
  try {
    const entry = graph.addEntry(
      `${imports.join('\n')}\n;export default [${imported.join()}];`,
      ([{ message }]) => tools.runtimeError('SYNTAX_ERROR', message),
    );
    graph.check(entry);
    return async () => (await graph.evaluate(entry)).default as unknown[];
  } catch (thrown) {
    const { code, message } = thrown as Error & { code?: string };
    if (code !== 'SYNTAX_ERROR' && code !== 'MODULE_NOT_FOUND') throw thrown;
    throw inHelpers(message, undefined, code);
  }
}
