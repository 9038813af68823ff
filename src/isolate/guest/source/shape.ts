// Finds what a script means as its result, and takes out its imports and exports.

import type { AnyNode, IfStatement, Node, Statement } from 'acorn';

import { functionNameOf, isDeclaration, isFunction, leadsTo } from './functions.ts';
import { asExpression, endOf, startOf, type TopStatement, walk } from './parse.ts';
import type { Blank, Insertion, Range } from './text.ts';

/** A variable of the function around the script. It is the result, if the script runs to its end. */
export const VALUE = '$runsdk_value';

export interface Shape {
  blanks: Blank[];
  insertions: Insertion[];
  /** The import declarations, which are among the blanks. */
  imports: Range[];
  /** If the value is a function, it is to be called. */
  entry: boolean;
  /** A statement for the very end. */
  ending: string;
}

const rangeOf = (node: Node): Range => [startOf(node), endOf(node)];

/** `{ total }` or `{ total: 5 }`, which the language takes for a block. */
function isObject(code: string, block: Statement): boolean {
  const object = asExpression(code, block);
  // `{ if (a) { b() } }` is an object too, with a method.
  const isData = (member: AnyNode): boolean =>
    member.type !== 'Property' || (!member.method && member.kind === 'init');
  return (
    object?.type === 'ObjectExpression' &&
    object.properties.length > 0 &&
    object.properties.every(isData)
  );
}

/** The expressions that can be the last thing that the statements do. */
function tailsOf(code: string, statements: readonly (TopStatement | null | undefined)[]): Node[] {
  const last = statements.findLast(
    (one) => !/^(?:Empty|Break)Statement$|^FunctionDeclaration$/.test(one?.type ?? ''),
  );
  switch (last?.type) {
    case 'ExpressionStatement': {
      const { expression } = last;
      return expression.type === 'AssignmentExpression' && isFunction(expression.right)
        ? []
        : [expression];
    }
    case 'BlockStatement':
      return isObject(code, last) ? [last] : tailsOf(code, last.body);
    case 'IfStatement':
      return [last.consequent, last.alternate].flatMap((branch) => tailsOfBranch(code, branch));
    case 'TryStatement':
      return [last.block, last.handler?.body].flatMap((branch) => tailsOfBranch(code, branch));
    case 'SwitchStatement':
      return last.cases.flatMap(({ consequent }) =>
        consequent.length === 1 ? tailsOfBranch(code, consequent[0]) : tailsOf(code, consequent),
      );
    default:
      return [];
  }
}

function tailsOfBranch(code: string, branch: Statement | null | undefined): Node[] {
  return tailsOf(code, branch?.type === 'BlockStatement' ? branch.body : [branch]);
}

/** How Node and Deno programs ask whether they are the one that was started, without spaces. */
const MAIN_GUARD =
  /^(?:typeofrequire!==?.undefined.&&)?(?:require\.main===?module|import\.meta\.main)$/;
const ENTRY_NAMES = /^(?:main|run|handler|execute)$/;

/** What `export default`, `export { f as default }` or `module.exports =` gives. */
function defaultExportOf(statement: TopStatement): AnyNode | undefined {
  if (statement.type === 'ExportDefaultDeclaration') return statement.declaration;
  if (statement.type === 'ExportNamedDeclaration' && !statement.source) {
    return statement.specifiers.find(
      ({ exported }) => exported.type === 'Identifier' && exported.name === 'default',
    )?.local;
  }
  if (
    statement.type !== 'ExpressionStatement' ||
    statement.expression.type !== 'AssignmentExpression'
  )
    return undefined;
  const { left, right } = statement.expression;
  const named = (node: AnyNode, name: string): boolean =>
    node.type === 'Identifier' && node.name === name;
  return left.type === 'MemberExpression' &&
    named(left.object, 'module') &&
    named(left.property, 'exports')
    ? right
    : undefined;
}

class Shaper implements Shape {
  blanks: Blank[] = [];
  insertions: Insertion[] = [];
  imports: Range[] = [];
  entry = false;
  ending = '';
  /** The statements that do or declare something. */
  private readonly proper: TopStatement[];

  constructor(
    private readonly code: string,
    statements: TopStatement[],
    private readonly inSession: boolean,
  ) {
    const declaresModule = statements.some(
      (one) =>
        one.type === 'VariableDeclaration' &&
        one.declarations.some(({ id }) => id.type === 'Identifier' && id.name === 'module'),
    );
    const exporter = statements.findLast(
      (one) =>
        defaultExportOf(one) !== undefined &&
        !(declaresModule && one.type === 'ExpressionStatement'),
    );
    // An exported entry is for us to call, with the input, so the script's own start of it goes.
    const isDropped = (one: TopStatement): boolean =>
      exporter !== undefined && this.isMainGuard(one);
    const isAside = (one: TopStatement): boolean =>
      isDropped(one) ||
      (one === exporter && functionNameOf(one) === undefined) ||
      /^(?:EmptyStatement|ImportDeclaration|ExportAllDeclaration)$/.test(one.type) ||
      (one.type === 'ExportNamedDeclaration' && !one.declaration) ||
      (one.type === 'ExpressionStatement' && one.directive === 'use strict');
    this.proper = statements.filter((one) => !isAside(one));
    for (const statement of statements) {
      if (statement === exporter) {
        this.takeDefault(statement, defaultExportOf(statement) as AnyNode);
      } else if (isDropped(statement)) {
        this.blanks.push(rangeOf(statement));
      } else if (this.isMainGuard(statement)) {
        this.insertions.push([startOf(statement.test), 'true']);
        this.blanks.push([...rangeOf(statement.test), ' ']);
      } else {
        this.takeModuleSyntax(statement);
      }
    }
    if (!this.entry) this.findResult(exporter === undefined);
  }

  private isMainGuard(statement: TopStatement): statement is IfStatement {
    return (
      statement.type === 'IfStatement' &&
      MAIN_GUARD.test(this.code.slice(...rangeOf(statement.test)).replace(/\s/g, ''))
    );
  }

  private takeModuleSyntax(statement: TopStatement): void {
    if (statement.type === 'ImportDeclaration') this.imports.push(rangeOf(statement));
    if (statement.type === 'ExportNamedDeclaration' && statement.declaration) {
      this.blanks.push([startOf(statement), startOf(statement.declaration)]);
    } else if (/^(?:Import|ExportNamed|ExportAll)Declaration$/.test(statement.type)) {
      this.blanks.push(rangeOf(statement));
    }
  }

  private takeDefault(statement: TopStatement, exported: AnyNode): void {
    const declared =
      exported.type === 'FunctionDeclaration' || exported.type === 'ClassDeclaration';
    const name =
      exported.type === 'Identifier' ? exported.name : declared ? exported.id?.name : undefined;
    if (name === undefined) {
      // Parentheses may stand around it, and they are no part of the node.
      const end = endOf(statement) - (this.code[endOf(statement) - 1] === ';' ? 1 : 0);
      const opening = this.code.slice(startOf(statement), startOf(exported));
      const open = opening
        .replace(/\/\*[^]*?\*\/|\/\/.*/g, (comment) => ' '.repeat(comment.length))
        .indexOf('(');
      const start = open < 0 ? startOf(exported) : startOf(statement) + open;
      this.blanks.push([startOf(statement), start]);
      this.insertions.push([start, `${VALUE} = `], [end, ';']);
      this.entry = true;
      return;
    }
    this.blanks.push([startOf(statement), declared ? startOf(exported) : endOf(statement)]);
    if (exported.type === 'ClassDeclaration') return;
    if (!leadsTo(this.proper, name)) return this.enter(name);
    // The script may have used a server only to give it its routes.
    if (!this.code.includes(`${name}.fetch(`))
      this.ending = `;if (typeof ${name}?.fetch === 'function') ${VALUE} = ${name};`;
  }

  private enter(name: string): void {
    this.ending = `;${VALUE} = ${name};`;
    this.entry = true;
  }

  private findResult(mayEnter: boolean): void {
    const { proper } = this;
    const names = proper.map(functionNameOf);
    if (mayEnter && proper.every(isDeclaration)) {
      // In a session, a lone function is there for later scripts to call.
      const [entry, another] =
        proper.length === 1 && !this.inSession
          ? names
          : names.filter((name) => ENTRY_NAMES.test(name ?? ''));
      if (entry !== undefined && another === undefined && !leadsTo(proper, entry))
        return this.enter(entry);
    }
    const tails = tailsOf(this.code, proper);
    const last = tails.length === 1 ? (tails[0] as AnyNode) : undefined;
    if (last?.type === 'Identifier' && names.includes(last.name)) {
      const others = proper.filter(
        (one) => one.type !== 'ExpressionStatement' || one.expression !== last,
      );
      if (mayEnter && !leadsTo(others, last.name)) this.enter(last.name);
      return;
    }
    for (const tail of tails)
      this.insertions.push([startOf(tail), `${VALUE} = (`], [endOf(tail), ')']);
    this.entry = mayEnter && isFunction(last);
  }
}

export function shapeOf(code: string, statements: TopStatement[], inSession = false): Shape {
  return new Shaper(code, statements, inSession);
}

/** The names in the script's `import()` calls. `undefined` stands for one that it works out. */
export function dynamicImportsOf(code: string, statements: TopStatement[]): (string | undefined)[] {
  const names: (string | undefined)[] = [];
  if (!code.includes('import')) return names;
  walk(statements, (node) => {
    if (node.type !== 'ImportExpression') return;
    const { source } = node;
    if (source.type === 'Literal') names.push(String(source.value));
    else
      names.push(
        source.type === 'TemplateLiteral' && source.quasis.length === 1
          ? (source.quasis[0]?.value.cooked ?? '')
          : undefined,
      );
  });
  return names;
}
