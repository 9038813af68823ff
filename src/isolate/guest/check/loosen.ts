// TypeScript takes a variable to keep the type of its first value, and JavaScript does not. This
// rewrites a script so that each type that TypeScript infers is true of the running script, or is
// `any`. It only inserts text.

import ts from 'typescript';

import type { Changes } from './changes.ts';
import type { Job } from './job.ts';
import { type Scopes, type Variable, wholeDeclarationOf } from './scopes.ts';
import {
  changeOf,
  functionAround,
  isAccess,
  keyNamed,
  keyNodeOf,
  keyOf,
  rootOf,
  UNTYPED,
  visitAll,
} from './syntax.ts';

type Insertion = [offset: number, text: string];

export interface Loosened {
  text: string;
  /** Takes an offset in `text` back to the script as it was. */
  originOf(offset: number): number;
}

/** Whether the declaration's type comes from a default, or from a property that the script sets. */
function hasDoubtfulType(declaration: ts.Node, changes: Changes): boolean {
  if (ts.isParameter(declaration)) return declaration.initializer !== undefined;
  if (!ts.isBindingElement(declaration)) return false;
  const key = keyNamed(declaration.propertyName ?? declaration.name);
  return (
    (key !== undefined && changes.properties.has(key)) ||
    (declaration.initializer !== undefined && ts.isParameter(wholeDeclarationOf(declaration))) ||
    hasDoubtfulType(declaration.parent.parent, changes)
  );
}

/** The variable's declaration, if TypeScript could follow all the assignments to the variable. */
function followable({ declarations, uses }: Variable): ts.VariableDeclaration | undefined {
  const [only, another] = declarations;
  if (only === undefined || another !== undefined || !ts.isVariableDeclaration(only))
    return undefined;
  const statement = only.parent.parent;
  if (!ts.isVariableStatement(statement) && !ts.isForStatement(statement)) return undefined;
  const isNear = (use: ts.Node): boolean => functionAround(use) === functionAround(only);
  return uses.filter(changeOf).every(isNear) ? only : undefined;
}

function untyped(use: ts.Identifier): Insertion {
  const isShorthand = ts.isShorthandPropertyAssignment(use.parent) && use.parent.name === use;
  return [use.end, isShorthand ? `: ${use.text}${UNTYPED}` : UNTYPED];
}

function forVariable(variable: Variable, changes: Changes, job: Job): Insertion[] {
  const { name, declarations, uses } = variable;
  const [first] = declarations;
  if (
    changes.containers.has(variable) ||
    (first === undefined && changes.globals.has(name)) ||
    declarations.some((one) => hasDoubtfulType(one, changes))
  )
    return uses.map(untyped);
  // Until a script has declared a session's variable again, the variable has its old value.
  const early = job.inSession && first ? uses.filter((use) => use.pos < first.end) : [];
  if (declarations.length <= 1 && !uses.some(changeOf)) return early.map(untyped);
  const declaration = early.length === 0 ? followable(variable) : undefined;
  if (declaration === undefined) return uses.map(untyped);
  // `let x = 1` becomes `let x, _ = x = 1`, since only a variable without a first value is followed.
  const { end } = declaration.name;
  return declaration.initializer ? [[end, `, $runsdk_${end} = ${name}`]] : [];
}

export function loosen(file: ts.SourceFile, scopes: Scopes, changes: Changes, job: Job): Loosened {
  const insertions = scopes.variables.flatMap((one) => forVariable(one, changes, job));
  visitAll(file, (node) => {
    if (ts.isPropertyDeclaration(node)) insertions.push([node.name.end, ': any']);
    if (!isAccess(node) || !changes.properties.has(keyOf(node) ?? UNTYPED)) return;
    // After `user.orders = []`, the host function `shop.orders` is still what it was.
    const root = scopes.of(rootOf(node));
    if (root?.declarations.length === 0 && Object.hasOwn(job.functions, root.name)) return;
    insertions.push([keyNodeOf(node).end - (ts.isElementAccessExpression(node) ? 1 : 0), UNTYPED]);
  });
  insertions.sort((a, b) => a[0] - b[0]);

  let text = '';
  let copied = 0;
  for (const [offset, inserted] of insertions)
    text += file.text.slice(copied, (copied = offset)) + inserted;
  return {
    text: text + file.text.slice(copied),
    originOf(offset) {
      let origin = offset;
      for (const [at, { length }] of insertions) {
        if (origin > at) origin = Math.max(at, origin - length);
      }
      return origin;
    },
  };
}
