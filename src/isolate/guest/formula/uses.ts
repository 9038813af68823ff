// What a formula does with a value, which decides what a row may have in that place.

import type { AnyNode, BinaryExpression, CallExpression, NewExpression } from 'acorn';

import { isText, type Kind, Kinds } from './kinds.ts';
import type { Meanings } from './meanings.ts';

/** fields.ts has what each use lets through. */
export type Use =
  'test' | 'optional' | 'optionalNumber' | 'value' | 'present' | 'filled' | 'number';

export const ARITHMETIC = /^(?:[-*/%]|\*\*)$/;
export const ORDERING = /^[<>]=?$/;
export const EQUALITY = /^[=!]==?$/;

const TESTS = /^(?:isNaN|isFinite|Boolean|Number\.is\w+|Array\.isArray|ISBLANK|NOT|AND|OR)$/;
const CONVERSIONS = /^(?:Number|BigInt|Date|Date\.parse|(?:Number\.)?parse(?:Float|Int))$/;
const OF_NUMBERS = /^(?:Math\.\w+|ROUND\w*|ABS|SQRT|POWER|MOD)$/;

const isNothing = (node: AnyNode): boolean =>
  node.type === 'Literal'
    ? node.raw === 'null' || node.value === ''
    : node.type === 'Identifier' && node.name === 'undefined';

export class Uses {
  readonly #kinds: Kinds;

  constructor(private readonly meanings: Meanings) {
    this.#kinds = new Kinds(meanings);
  }

  kindOf(node: AnyNode): Kind {
    return this.#kinds.of(node);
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
        return isText(this.kindOf(parent.right)) ? 'test' : 'optional';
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
    if (EQUALITY.test(operator)) return isNothing(other) ? 'test' : 'value';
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
    if (callee === 'DAYS') return 'filled';
    return OF_NUMBERS.test(callee) ? 'number' : 'value';
  }
}
