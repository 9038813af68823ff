// Puts a check at each place where a formula or a helper computes with a value, so that it does
// not matter how the value got there: `a * b` becomes `$runsdk.call0(a, b)`.

import type {
  AnyNode,
  AssignmentExpression,
  BinaryExpression,
  CallExpression,
  MemberExpression,
  SwitchStatement,
  UpdateExpression,
} from 'acorn';

import { arithmetic, decimalArithmetic, type Operator } from './arithmetic.ts';
import { equality, ordering, placeAmong } from './comparison.ts';
import { type Edits, SCOPE } from './edits.ts';
import { condition, filled, isData, number, type Operand, optional, printable } from './fields.ts';
import { isText } from './kinds.ts';
import { tools } from './lent.ts';
import type { Meanings } from './meanings.ts';
import { isNumericText } from './texts.ts';
import { keyOf, methodOf } from './tree.ts';
import { ARITHMETIC, EQUALITY, ORDERING, Uses } from './uses.ts';

type Check = (given: unknown, operand: Operand) => unknown;

const MAX_NAME = 60;
const MAY_BE_DATA = /^(?:Identifier|(?:Member|Chain|Call|Await|Conditional)Expression)$/;
const TAKES_CONDITION = /^(?:filter|some|every|find\w*)$/;

/** Whether `?.` may skip the node, which a call around it would prevent. */
function isSkippable(node: AnyNode): boolean {
  if (node.type === 'MemberExpression') return node.optional || isSkippable(node.object);
  return node.type === 'CallExpression' && (node.optional || isSkippable(node.callee));
}

/** Stands in for a list, a Set or a Map in one search, which finds 5 when it is asked for "5". */
function searchable(given: unknown, list: Operand, by: Operand): unknown {
  if (Array.isArray(given)) {
    const indexOf = (sought: unknown): number => {
      const place = given.indexOf(sought);
      return place >= 0 ? place : placeAmong(given, list, sought, by);
    };
    return {
      indexOf,
      includes: (sought: unknown) => given.includes(sought) || indexOf(sought) >= 0,
    };
  }
  if (!(given instanceof Set || given instanceof Map)) return given;
  const keyFor = (key: unknown): unknown =>
    isNumericText(key) && !given.has(key) && given.has(Number(key)) && isData(by, key)
      ? number(key, by)
      : key;
  return {
    has: (key: unknown) => given.has(keyFor(key)),
    get: (key: unknown) => (given as Map<unknown, unknown>).get(keyFor(key)),
  };
}

export class Checks {
  readonly uses: Uses;

  /** Without fields, only `isDecimal` has an effect. */
  constructor(
    private readonly meanings: Meanings,
    private readonly edits: Edits,
    private readonly isDecimal: boolean,
  ) {
    this.uses = new Uses(meanings);
  }

  /** Takes each node before the nodes inside it. */
  add(node: AnyNode): void {
    const hasFields = this.meanings.names.fields !== undefined;
    if (hasFields) this.#checkPlace(node);
    if (node.type === 'BinaryExpression') this.#replaceOperator(node);
    else if (node.type === 'AssignmentExpression') this.#replaceAssignment(node);
    else if (hasFields && node.type === 'CallExpression') this.#checkReceiver(node);
    else if (hasFields && node.type === 'UpdateExpression') this.#checkCount(node);
    else if (hasFields && node.type === 'SwitchStatement') this.#checkSwitch(node);
  }

  #operandOf(node: AnyNode): Operand {
    const { meanings } = this;
    let owner: AnyNode = node.type === 'ChainExpression' ? node.expression : node;
    while (owner.type === 'MemberExpression' && !meanings.fieldOf(owner)) owner = owner.object;
    const name = meanings.fieldOf(node) ?? meanings.tree.textOf(node).slice(0, MAX_NAME);
    return { name, kind: this.uses.kindOf(node), field: meanings.fieldOf(owner) };
  }

  #check(node: AnyNode, check: Check): void {
    const operand = this.#operandOf(node);
    this.edits.pass(node, (given: unknown) => check(given, operand));
  }

  /** The name of the method whose callback gives this node as its result, or ''. */
  #answers(node: AnyNode): string {
    const { tree } = this.meanings;
    const parent = tree.parentOf(node);
    if (/^(?:Logical|Conditional)Expression$/.test(parent?.type ?? ''))
      return this.#answers(parent as AnyNode);
    const isResult = tree.roleOf(node) === 'body' || parent?.type === 'ReturnStatement';
    const callback = isResult ? tree.functionAround(node) : undefined;
    return callback ? methodOf(tree.parentOf(callback)) : '';
  }

  /** Checks a value that is used by itself: as a condition, as text or as a number. */
  #checkPlace(node: AnyNode): void {
    const { meanings, uses } = this;
    const parent = meanings.tree.parentOf(node);
    const role = meanings.tree.roleOf(node);
    const callee = role === 'arguments' ? meanings.calleeOf(parent as CallExpression) : '';
    if (node.type === 'SpreadElement') {
      if (!callee.startsWith('Math.')) return;
      return this.#check(node.argument, (all, operand) =>
        Array.from(all as unknown[], (one) => number(one, operand)),
      );
    }
    const isInText = parent?.type === 'TemplateLiteral' && role === 'expressions';
    if (isInText && meanings.tree.roleOf(parent) !== 'quasi') return this.#check(node, printable);
    if (callee === 'String' && uses.kindOf(node) === 'number') return this.#check(node, printable);
    if (meanings.tree.isChanged(node) || parent?.type === 'ChainExpression') return;
    if (!MAY_BE_DATA.test(node.type) || !/^(?:field|unknown)$/.test(uses.kindOf(node))) return;
    const isNegated = parent?.type === 'UnaryExpression' && parent.operator === '-';
    // A variable that holds a field is converted like the field, whose reader does that itself.
    const use = uses.kindOf(node) === 'field' && role !== 'callee' ? uses.useOf(node) : 'value';
    const needsNumber = isNegated || callee.startsWith('Math.') || use === 'number';
    if (needsNumber || use === 'filled') {
      if (meanings.fieldOf(node) === undefined) this.#check(node, needsNumber ? number : filled);
    } else if (/^(?:Number\.)?is(?:NaN|Finite)$/.test(callee)) {
      // The row's NaN has become null, which these functions would take for 0.
      this.#check(node, (given) => (given === null ? NaN : given));
    } else if (parent?.type === 'LogicalExpression' && role === 'left' && !uses.isCondition(node)) {
      if (parent.operator === '&&') this.#check(node, condition);
      else if (!isText(uses.kindOf(parent.right)))
        this.#check(node, parent.operator === '??' ? optional : condition);
    } else if (
      uses.isCondition(node) ||
      callee === 'Boolean' ||
      TAKES_CONDITION.test(this.#answers(node))
    ) {
      this.#check(node, condition);
    }
  }

  #operatorFor(sign: string, node: BinaryExpression | AssignmentExpression): Operator | undefined {
    const { isDecimal } = this;
    if (this.meanings.names.fields === undefined)
      return isDecimal && /^[-+]$/.test(sign) ? decimalArithmetic(sign) : undefined;
    const left = this.#operandOf(node.left);
    const right = this.#operandOf(node.right);
    if (ORDERING.test(sign)) return ordering(sign, left, right);
    if (EQUALITY.test(sign)) {
      // Only the same text equals a word such as "paid". A call may still lack its await.
      const isWord = (side: AnyNode): boolean =>
        side.type === 'Literal' &&
        typeof side.value === 'string' &&
        /^(?!true$|false$)[a-z][a-z ]*$/i.test(side.value);
      const hasNoCall = [node.left, node.right].every(({ type }) => type !== 'CallExpression');
      if (hasNoCall && (isWord(node.left) || isWord(node.right))) return undefined;
      const equals = equality(left, right, sign.length === 3);
      return sign.startsWith('!') ? (a, b): boolean => !equals(a, b) : equals;
    }
    if (sign !== '+' && !ARITHMETIC.test(sign)) return undefined;
    const givesNumber = sign === '+' && this.uses.useOf(node) === 'number';
    const sorts = sign === '-' && /^(?:sort|toSorted)$/.test(this.#answers(node));
    return arithmetic({ sign, left, right, isDecimal, givesNumber, sorts });
  }

  #replaceOperator(node: BinaryExpression): void {
    const operator = this.#operatorFor(node.operator, node);
    if (operator === undefined) return;
    this.edits.pass(node, operator);
    this.edits.replaceSignAfter(node.left, node.operator.length, ',');
  }

  /** `x += y` becomes `x = add(x, y)`. */
  #replaceAssignment(node: AssignmentExpression): void {
    const { left } = node;
    const sign = node.operator.slice(0, -1);
    const operator =
      sign === '+' || ARITHMETIC.test(sign) ? this.#operatorFor(sign, node) : undefined;
    if (operator === undefined) return;
    if (left.type === 'MemberExpression') return this.#replaceUpdate(node, left, operator);
    const meaning = this.meanings.of(left);
    if (left.type !== 'Identifier' || meaning === 'column') return;
    const variable = meaning === 'helper' ? `${SCOPE}.helpers.${left.name}` : left.name;
    const end = this.meanings.tree.signAfter(left) + node.operator.length;
    this.edits.replaceSignAfter(left, sign.length, '');
    this.edits.surround(node, ` ${SCOPE}.${this.edits.name(operator)}(${variable}, `, end);
  }

  /** `o[k] += y` becomes `update(o, k)(y)`, which evaluates each part once and in the same order. */
  #replaceUpdate(node: AssignmentExpression, left: MemberExpression, operator: Operator): void {
    const { object, property, computed } = left;
    const isUnusual = object.type === 'Super' || /^(?:Private|Sequence)/.test(property.type);
    if (isUnusual || left.start !== node.start) return;
    const name = keyOf(left);
    this.edits.pass(node, (owner: Record<string, unknown>, key: string = name as string) => {
      const before = owner[key];
      return (given: unknown) => (owner[key] = operator(before, given));
    });
    const opening = this.meanings.tree.signAfter(object);
    const end = tools.endOf(left);
    if (computed) this.edits.overwrite(opening, opening + 1, ',');
    this.edits.overwrite(computed ? end - 1 : opening, end);
    this.edits.replaceSignAfter(left, node.operator.length, ')(');
  }

  /** `x++` becomes `check(x, x++)`. */
  #checkCount(node: UpdateExpression): void {
    const { argument } = node;
    if (argument.type !== 'Identifier' || this.meanings.of(argument)) return;
    const operand = this.#operandOf(argument);
    if (operand.kind === 'number') return;
    const check = this.edits.name((before: unknown, result: unknown) => {
      number(before, operand);
      return result;
    });
    this.edits.surround(node, ` ${SCOPE}.${check}(${argument.name}, `);
  }

  #checkReceiver(call: CallExpression): void {
    const method = methodOf(call);
    if (method === '') return;
    const { object, optional: isOptional } = call.callee as MemberExpression;
    if (object.type === 'Super' || isSkippable(object)) return;
    const [sought, ...others] = call.arguments;
    if (/^to(?:Fixed|Precision|Exponential|LocaleString|String)$/.test(method)) {
      const needsNumber = !method.endsWith('String');
      this.#check(object, (given, operand) => {
        if (isOptional && (optional(given, operand) ?? null) === null) return undefined;
        const isSpelled = needsNumber && typeof given === 'string';
        return printable(isSpelled ? number(given, operand) : given, operand);
      });
    } else if (/^(?:includes|indexOf|has|get)$/.test(method) && sought && others.length === 0) {
      if (sought.type === 'SpreadElement' || isText(this.uses.kindOf(object))) return;
      const by = this.#operandOf(sought);
      const isOfList = method.startsWith('in');
      this.#check(object, (given, list) =>
        Array.isArray(given) === isOfList ? searchable(given, list, by) : given,
      );
    }
  }

  /** Turns the value into the case that `===` takes it for. */
  #checkSwitch({ discriminant, cases }: SwitchStatement): void {
    const tests = cases.flatMap(({ test }) => test ?? []);
    const literals = tests.flatMap((test) => (test.type === 'Literal' ? [test.value] : []));
    const hasNumbers = tests.some((test) => this.uses.kindOf(test) === 'number');
    const list: Operand = { name: 'case', kind: 'text' };
    this.#check(discriminant, (given, operand) => {
      if (literals.includes(given as string)) return given;
      const place = placeAmong(literals, list, given, operand);
      if (place >= 0) return literals[place];
      return hasNumbers && isNumericText(given) && isData(operand, given)
        ? number(given, operand)
        : given;
    });
  }
}
