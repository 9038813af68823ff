// Reads JavaScript as the body of an async function that may also import and export.

import {
  type AnyNode,
  type FunctionDeclaration,
  type ModuleDeclaration,
  type Node,
  type Options,
  parse,
  parseExpressionAt,
  type Statement,
  type Expression,
} from 'acorn';

import { problemAt, type SyntaxProblem } from './text.ts';

const OPTIONS: Options = {
  ecmaVersion: 'latest',
  allowImportExportEverywhere: true,
  checkPrivateFields: false,
};

const OPENING = 'async function _() {\n';

export type TopStatement = Statement | ModuleDeclaration;

/** The offsets of a node in the text that was given. */
export const startOf = (node: Node): number => node.start - OPENING.length;
export const endOf = (node: Node): number => node.end - OPENING.length;

export function parseBody(code: string): TopStatement[] | SyntaxProblem {
  try {
    const { body } = parse(`${OPENING}${code}\n}`, OPTIONS);
    const { body: block } = body[0] as FunctionDeclaration;
    if (body.length === 1) return block.body;
    return problemAt(code, endOf(block) - 1, "Unexpected token '}'");
  } catch (thrown) {
    const { message, pos } = thrown as Error & { pos?: number };
    return problemAt(
      code,
      Math.max(0, (pos ?? 0) - OPENING.length),
      message.replace(/ \(\d+:\d+\)$/, ''),
    );
  }
}

/** The same text as a node's, read as an expression. Its own offsets mean nothing. */
export function asExpression(code: string, node: Node): Expression | undefined {
  const text = code.slice(startOf(node), endOf(node));
  try {
    const expression = parseExpressionAt(text, 0, { ...OPTIONS, allowAwaitOutsideFunction: true });
    return expression.end === text.length ? expression : undefined;
  } catch {
    return undefined;
  }
}

/** Calls `visit` with every node, but goes into none for which it gives false. */
export function walk(roots: readonly Node[], visit: (node: AnyNode) => boolean | void): void {
  for (const ahead: unknown[] = roots.toReversed(); ahead.length > 0;) {
    const part = ahead.pop();
    if (typeof part !== 'object' || part === null) continue;
    if ('type' in part && visit(part as AnyNode) === false) continue;
    for (const inner of Object.values(part).reverse()) ahead.push(inner);
  }
}
