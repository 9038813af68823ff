// The functions that a script declares, and which of them its own code leads to.

import type { AnyNode } from 'acorn';

import { type TopStatement, walk } from './parse.ts';

export function isFunction(node: AnyNode | null | undefined): boolean {
  if (node?.type === 'SequenceExpression') return isFunction(node.expressions.at(-1));
  return node?.type === 'FunctionExpression' || node?.type === 'ArrowFunctionExpression';
}

/** The name of the one function that a statement declares. */
export function functionNameOf(statement: AnyNode | null | undefined): string | undefined {
  if (
    statement?.type === 'ExportNamedDeclaration' ||
    statement?.type === 'ExportDefaultDeclaration'
  )
    return functionNameOf(statement.declaration);
  if (statement?.type === 'FunctionDeclaration') return statement.id?.name;
  if (statement?.type === 'VariableDeclaration')
    return statement.declarations.length === 1
      ? functionNameOf(statement.declarations[0])
      : undefined;
  if (statement?.type !== 'VariableDeclarator') return undefined;
  return statement.id.type === 'Identifier' && isFunction(statement.init)
    ? statement.id.name
    : undefined;
}

/** An enum or a namespace counts too, which by now is `(function (E) {...})(E || (E = {}))`. */
export function isDeclaration(statement: TopStatement): boolean {
  if (statement.type !== 'ExpressionStatement') return statement.type.endsWith('Declaration');
  const { expression } = statement;
  const given =
    expression.type === 'CallExpression' && isFunction(expression.callee)
      ? expression.arguments[0]
      : undefined;
  return given?.type === 'LogicalExpression' && given.right.type === 'AssignmentExpression';
}

function addNamesIn(root: AnyNode, names: Set<string>): void {
  const labels = new Set<AnyNode>();
  walk([root], (node) => {
    if (node.type === 'MemberExpression' && !node.computed) labels.add(node.property);
    if ('key' in node && 'computed' in node && !node.computed && node.key !== node.value)
      labels.add(node.key);
    if (node.type === 'VariableDeclarator') labels.add(node.id);
    if (node.type === 'Identifier' && !labels.has(node)) names.add(node.name);
  });
}

function partsOf(statement: AnyNode): AnyNode[] {
  if (statement.type === 'ExportNamedDeclaration' && statement.declaration)
    return partsOf(statement.declaration);
  return statement.type === 'VariableDeclaration' ? statement.declarations : [statement];
}

/**
 * Whether the statements, apart from the functions that they only declare, can come to use this
 * name. If they can, for us to call it too could do its work twice.
 */
export function leadsTo(statements: TopStatement[], name: string): boolean {
  const declarations = Map.groupBy(statements.flatMap(partsOf), functionNameOf);
  const reached = new Set<string | undefined>([undefined]);
  for (const one of reached) {
    for (const statement of declarations.get(one) ?? [])
      addNamesIn(statement, reached as Set<string>);
  }
  return reached.has(name);
}
