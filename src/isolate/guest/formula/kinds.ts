// What an expression gives, as far as the source tells. It shows what the author means, for
// example that + is to join, and never replaces a check of the value.

import type { AnyNode, AssignmentExpression, CallExpression, Identifier } from 'acorn';

import type { Meanings } from './meanings.ts';
import { methodOf } from './tree.ts';

/** A `field` is whatever a row has or a host function answers. `digits` is the text of toFixed. */
export type Kind = 'number' | 'text' | 'digits' | 'field' | 'unknown';

const GIVES_NUMBER = /^(?:Math\.\w+|ROUND\w*|ABS|SQRT|POWER|MOD|DAYS|SUM|MIN|MAX|AVERAGE|Number)$/;
const GIVES_TEXT =
  /^(?:to\w*String|to\w+Case|trim\w*|pad\w+|join|replace\w*|repeat|slice|substr\w*|charAt)$/;

export const isText = (kind: Kind): boolean => kind === 'text' || kind === 'digits';

function either(a: Kind, b: Kind): Kind {
  if (a === b) return a;
  if (isText(a) && isText(b)) return 'text';
  return a === 'field' || b === 'field' ? 'field' : 'unknown';
}

export class Kinds {
  readonly #kinds = new Map<AnyNode, Kind>();
  /** By the declaration of a variable. */
  readonly #variables = new Map<AnyNode, Kind>();
  readonly #assignments = new Map<AnyNode | undefined, (AssignmentExpression | undefined)[]>();

  constructor(private readonly meanings: Meanings) {
    const { tree } = meanings;
    for (const node of tree.nodes) {
      if (node.type !== 'Identifier' || !tree.isChanged(node)) continue;
      const parent = tree.parentOf(node);
      if (parent?.type === 'UpdateExpression') continue;
      const declaration = tree.declarationOf(node);
      const all = this.#assignments.get(declaration) ?? [];
      all.push(parent?.type === 'AssignmentExpression' ? parent : undefined);
      this.#assignments.set(declaration, all);
    }
    // Inner nodes first, so that a long sum needs no deep recursion.
    for (const node of tree.nodes.toReversed()) this.of(node);
  }

  of(node: AnyNode): Kind {
    let kind = this.#kinds.get(node);
    if (kind === undefined) this.#kinds.set(node, (kind = this.#find(node)));
    return kind;
  }

  /** The first value of a variable, or of the total in a callback of `reduce`. */
  #startOf({ name }: Identifier, declaration: AnyNode): AnyNode | null | undefined {
    if (declaration.type === 'VariableDeclarator')
      return declaration.id.type === 'Identifier' ? declaration.init : undefined;
    const call = this.meanings.tree.parentOf(declaration);
    const first = 'params' in declaration ? declaration.params[0] : undefined;
    const isTotal = first?.type === 'Identifier' && first.name === name;
    return isTotal && methodOf(call).startsWith('reduce')
      ? (call as CallExpression).arguments[1]
      : undefined;
  }

  #ofVariable(use: Identifier): Kind {
    const declaration = this.meanings.tree.declarationOf(use);
    const start = declaration && this.#startOf(use, declaration);
    if (!declaration || !start) return 'unknown';
    let kind = this.#variables.get(declaration);
    if (kind !== undefined) return kind;
    // The variable may occur in its own values, as in `s = s + x`.
    this.#variables.set(declaration, 'unknown');
    this.#variables.set(declaration, (kind = this.of(start)));
    for (const assignment of this.#assignments.get(declaration) ?? []) {
      const given = assignment ? this.of(assignment.right) : 'unknown';
      const keepsKind =
        assignment?.operator === '+=' ? kind === 'text' || !isText(given) : given === kind;
      if (!keepsKind) kind = isText(kind) && isText(given) ? 'text' : 'unknown';
    }
    this.#variables.set(declaration, kind);
    return kind;
  }

  #ofCall(call: CallExpression): Kind {
    const { callee, arguments: given } = call;
    if (this.meanings.isChoice(call))
      return either(this.of(given[1] as AnyNode), this.of(given[2] as AnyNode));
    const name = this.meanings.calleeOf(call);
    if (GIVES_NUMBER.test(name)) return 'number';
    if (methodOf(call) === 'toFixed') return 'digits';
    if (name === 'String' || GIVES_TEXT.test(methodOf(call))) return 'text';
    return this.meanings.of(callee) === 'host' ? 'field' : 'unknown';
  }

  #find(node: AnyNode): Kind {
    if (this.meanings.fieldOf(node) !== undefined) return 'field';
    switch (node.type) {
      case 'Identifier':
        return this.#ofVariable(node);
      case 'Literal':
        if (typeof node.value === 'number') return 'number';
        return typeof node.value === 'string' ? 'text' : 'unknown';
      case 'TemplateLiteral':
        return 'text';
      case 'UnaryExpression':
        if (node.operator === 'typeof') return 'text';
        return /^[-+~]$/.test(node.operator) ? 'number' : 'unknown';
      case 'BinaryExpression': {
        if (node.operator !== '+') return /^[-*/%]/.test(node.operator) ? 'number' : 'unknown';
        const sides = [this.of(node.left), this.of(node.right)] as const;
        if (sides.some(isText)) return 'text';
        return sides.includes('number') ? 'number' : either(...sides);
      }
      case 'LogicalExpression':
        if (node.operator !== '&&' && this.of(node.right) === 'text') return 'text';
        return either(this.of(node.left), this.of(node.right));
      case 'ConditionalExpression':
        return either(this.of(node.consequent), this.of(node.alternate));
      case 'AwaitExpression':
        return isText(this.of(node.argument)) ? 'text' : 'field';
      case 'ChainExpression':
        return this.of(node.expression);
      case 'MemberExpression':
        return this.of(node.object) === 'field' ? 'field' : 'unknown';
      case 'CallExpression':
        return this.#ofCall(node);
      default:
        return 'unknown';
    }
  }
}
