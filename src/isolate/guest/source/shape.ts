// Finds what a script means as its result, and takes out its imports and exports.

import type { AnyNode, Expression, Node, Statement } from 'acorn';

import { asExpression, endOf, startOf, type TopStatement, walk } from './parse.ts';
import type { Insertion, Range } from './text.ts';

/** A variable of the function around the script. It is the result, if the script runs to its end. */
export const VALUE = '$runsdk_value';

export interface Shape {
  blanks: Range[];
  insertions: Insertion[];
  /** The import declarations, which are among the blanks. */
  imports: Range[];
  /** If the value is a function, it is to be called. */
  entry: boolean;
  /** A statement for the very end. */
  ending: string;
}

const rangeOf = (node: Node): Range => [startOf(node), endOf(node)];

function isFunction(node: AnyNode | null | undefined): boolean {
  if (node?.type === 'SequenceExpression') return isFunction(node.expressions.at(-1));
  return node?.type === 'FunctionExpression' || node?.type === 'ArrowFunctionExpression';
}

/** The name of the one function that a statement declares. */
function functionNameOf(statement: AnyNode | null | undefined): string | undefined {
  if (statement?.type === 'ExportNamedDeclaration') return functionNameOf(statement.declaration);
  if (statement?.type === 'FunctionDeclaration') return statement.id?.name;
  if (statement?.type !== 'VariableDeclaration' || statement.declarations.length !== 1)
    return undefined;
  const { id, init } = statement.declarations[0] ?? {};
  return id?.type === 'Identifier' && isFunction(init) ? id.name : undefined;
}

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

/** Whether the script calls this function itself, so that for us to call it would do its work twice. */
function callsItself(statements: TopStatement[], name: string): boolean {
  let found = false;
  walk(statements, (node) => {
    found ||=
      node.type === 'CallExpression' &&
      node.callee.type === 'Identifier' &&
      node.callee.name === name;
    return functionNameOf(node) !== name;
  });
  return found;
}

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
  blanks: Range[] = [];
  insertions: Insertion[] = [];
  imports: Range[] = [];
  entry = false;
  ending = '';

  constructor(
    private readonly code: string,
    private readonly statements: TopStatement[],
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
    for (const statement of statements) {
      if (statement === exporter)
        this.takeDefault(statement, defaultExportOf(statement) as AnyNode);
      else this.takeModuleSyntax(statement);
    }
    if (!this.entry) this.findResult(statements.filter((one) => one !== exporter));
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
    if (exported.type !== 'ClassDeclaration' && !callsItself(this.statements, name))
      this.enter(name);
  }

  private enter(name: string): void {
    this.ending = `;${VALUE} = ${name};`;
    this.entry = true;
  }

  private findResult(statements: TopStatement[]): void {
    const isAside = (one: TopStatement): boolean =>
      /^(?:EmptyStatement|ImportDeclaration|ExportAllDeclaration)$/.test(one.type) ||
      (one.type === 'ExportNamedDeclaration' && !one.declaration) ||
      (one.type === 'ExpressionStatement' && one.directive === 'use strict');
    const proper = statements.filter((one) => !isAside(one));
    const lone = proper.length === 1 ? functionNameOf(proper[0]) : undefined;
    if (lone !== undefined) return this.enter(lone);

    const tails = tailsOf(this.code, proper);
    for (const tail of tails)
      this.insertions.push([startOf(tail), `${VALUE} = (`], [endOf(tail), ')']);
    const last = tails.length === 1 ? (tails[0] as Expression) : undefined;
    this.entry =
      isFunction(last) ||
      (last?.type === 'Identifier' && proper.some((one) => functionNameOf(one) === last.name));
  }
}

export function shapeOf(code: string, statements: TopStatement[]): Shape {
  return new Shaper(code, statements);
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
