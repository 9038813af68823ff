// What a formula does with a value, which decides what a row may have in that place.

import type { AnyNode, BinaryExpression, CallExpression, NewExpression } from 'acorn';

import type { Meanings } from './meanings.ts';
import { keyOf } from './tree.ts';

/** fields.ts has what each use lets through. */
export type Use =
  'test' | 'optional' | 'optionalNumber' | 'value' | 'present' | 'filled' | 'number' | 'likeNumber';

export const ARITHMETIC = /^(?:[-*/%]|\*\*)$/;
export const ORDERING = /^[<>]=?$/;
export const EQUALITY = /^[=!]==?$/;

const TESTS = /^(?:isNaN|isFinite|Boolean|Number\.is\w+|Array\.isArray|ISBLANK|NOT|AND|OR)$/;
const CONVERSIONS = /^(?:Number|BigInt|Date|Date\.parse|(?:Number\.)?parse(?:Float|Int))$/;
const OF_NUMBERS = /^(?:Math\.\w+|ROUND\w*|ABS|SQRT|POWER|MOD)$/;
const GIVES_NUMBER = /^(?:Math\.\w+|ROUND\w*|ABS|SQRT|POWER|MOD|SUM|MIN|MAX|AVERAGE|Number)$/;
const GIVES_TEXT = /^(?:toFixed|to\w*String|to\w+Case|trim\w*|pad\w+|join|replace\w*|repeat)$/;

/** What an expression gives, as far as its syntax tells. A `field` may be whatever a row has. */
export type Kind = 'number' | 'text' | 'field' | 'unknown';

const isNothing = (node: AnyNode): boolean =>
  node.type === 'Literal'
    ? node.raw === 'null' || node.value === ''
    : node.type === 'Identifier' && node.name === 'undefined';

export class Uses {
  readonly #kinds = new Map<AnyNode, Kind>();

  constructor(private readonly meanings: Meanings) {
    // Inner nodes first, so that a long sum needs no deep recursion.
    for (const node of meanings.tree.nodes.toReversed())
      this.#kinds.set(node, this.#findKind(node));
  }

  kindOf(node: AnyNode): Kind {
    return this.#kinds.get(node) ?? 'unknown';
  }

  /** Whether the node is a condition, or a part of one that is joined by `&&` or `||`. */
  isCondition(node: AnyNode): boolean {
    const { tree } = this.meanings;
    const parent = tree.parentOf(node);
    switch (parent?.type) {
      case 'UnaryExpression':
        return parent.operator === '!';
      case 'LogicalExpression':
        return this.isCondition(parent);
      case 'CallExpression': {
        const callee = this.meanings.calleeOf(parent);
        if (callee === 'IF') return parent.arguments[0] === node;
        return /^(?:NOT|AND|OR)$/.test(callee) && parent.callee !== node;
      }
      default:
        return tree.roleOf(node) === 'test' && parent?.type !== 'SwitchCase';
    }
  }

  useOf(node: AnyNode): Use {
    const { tree } = this.meanings;
    const parent = tree.parentOf(node);
    if (this.isCondition(node)) return 'test';
    switch (parent?.type) {
      case 'BinaryExpression':
        return this.#useAsOperand(node, parent);
      case 'LogicalExpression': {
        const outer = this.useOf(parent);
        if (node === parent.right) return outer;
        if (parent.operator === '&&') return 'test';
        if (outer === 'number' || outer === 'optionalNumber') return 'optionalNumber';
        return this.kindOf(parent.right) === 'number' ? 'optional' : 'test';
      }
      case 'UnaryExpression':
        if (parent.operator === 'typeof') return 'test';
        return this.#isTested(parent) ? 'test' : 'number';
      case 'AssignmentExpression':
        return ARITHMETIC.test(parent.operator.slice(0, -1)) ? 'number' : 'value';
      case 'ConditionalExpression':
      case 'ChainExpression':
        return this.useOf(parent);
      case 'MemberExpression':
        if (node !== parent.object) return 'value';
        return parent.optional ? 'test' : 'present';
      case 'CallExpression':
      case 'NewExpression':
        return this.#useAsArgument(parent);
      case 'TemplateLiteral':
        return 'present';
      default:
        return 'value';
    }
  }

  #isTested(node: AnyNode): boolean {
    return /^(?:test|optional)/.test(this.useOf(node));
  }

  #useAsOperand(node: AnyNode, parent: BinaryExpression): Use {
    const other = node === parent.left ? parent.right : parent.left;
    const { operator } = parent;
    if (EQUALITY.test(operator)) {
      if (isNothing(other)) return 'test';
      return this.kindOf(other) === 'number' ? 'likeNumber' : 'value';
    }
    if (operator === 'instanceof') return 'test';
    if (operator === 'in' || ORDERING.test(operator)) return 'value';
    if (operator !== '+') return 'number';
    if (this.kindOf(parent) === 'text') return 'present';
    return this.useOf(parent) === 'number' ? 'number' : 'value';
  }

  #useAsArgument(call: CallExpression | NewExpression): Use {
    if (this.meanings.isChoice(call)) return this.useOf(call);
    const callee = this.meanings.calleeOf(call);
    if (TESTS.test(callee)) return 'test';
    if (CONVERSIONS.test(callee)) return this.#isTested(call) ? 'test' : 'filled';
    if (callee === 'String') return 'present';
    return OF_NUMBERS.test(callee) ? 'number' : 'value';
  }

  #either(a: AnyNode, b: AnyNode): Kind {
    const kinds = [this.kindOf(a), this.kindOf(b)] as const;
    if (kinds[0] === kinds[1]) return kinds[0];
    return kinds.includes('field') ? 'field' : 'unknown';
  }

  #findKind(node: AnyNode): Kind {
    if (this.meanings.fieldOf(node) !== undefined) return 'field';
    switch (node.type) {
      case 'Literal':
        if (typeof node.value === 'number') return 'number';
        return typeof node.value === 'string' ? 'text' : 'unknown';
      case 'TemplateLiteral':
        return 'text';
      case 'UnaryExpression':
        return /^[-+~]$/.test(node.operator) ? 'number' : 'unknown';
      case 'BinaryExpression':
        if (node.operator !== '+') return ARITHMETIC.test(node.operator) ? 'number' : 'unknown';
        if ([node.left, node.right].some((side) => this.kindOf(side) === 'text')) return 'text';
        return this.#either(node.left, node.right);
      case 'LogicalExpression':
        if (node.operator !== '&&' && this.kindOf(node.right) === 'text') return 'text';
        return this.#either(node.left, node.right);
      case 'ConditionalExpression':
        return this.#either(node.consequent, node.alternate);
      case 'ChainExpression':
        return this.kindOf(node.expression);
      case 'MemberExpression':
        return this.kindOf(node.object) === 'field' ? 'field' : 'unknown';
      case 'CallExpression': {
        const { callee, arguments: given } = node;
        if (this.meanings.isChoice(node))
          return this.#either(given[1] as AnyNode, given[2] as AnyNode);
        const name = this.meanings.calleeOf(node);
        if (GIVES_NUMBER.test(name)) return 'number';
        const method = callee.type === 'MemberExpression' ? keyOf(callee) : undefined;
        return name === 'String' || GIVES_TEXT.test(method ?? '') ? 'text' : 'unknown';
      }
      default:
        return 'unknown';
    }
  }
}
