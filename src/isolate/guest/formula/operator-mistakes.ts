// Refuses the operators and literals that JavaScript reads otherwise than a formula's author does.

import type { AnyNode, BinaryExpression, Literal } from 'acorn';

import { TOO_LONG } from './fields.ts';
import { tools } from './lent.ts';
import type { Meanings } from './meanings.ts';
import { BRACKETS, COMPARING, DIGITS, howToName, PERCENT } from './syntax-errors.ts';
import { fitsNumber, isNumericText } from './texts.ts';
import { keyOf, type Tree } from './tree.ts';
import { ARITHMETIC, EQUALITY, ORDERING, type Uses } from './uses.ts';

const DATE = /^(?:\d{4}([-/])\d\d?\1\d\d?|\d\d?\/\d\d?\/(?:\d\d){1,2}|\d\d?-\d\d?-\d{4})$/;

export class OperatorChecker {
  readonly #tree: Tree;

  constructor(
    private readonly meanings: Meanings,
    private readonly uses: Uses,
    private readonly refuse: (place: AnyNode | number, message: string, rank?: number) => void,
  ) {
    this.#tree = meanings.tree;
  }

  check(node: AnyNode): void {
    if (node.type === 'Literal') {
      if (typeof node.value === 'number') this.#checkNumber(node);
      this.#checkLiteralCondition(node);
    } else if (node.type === 'BinaryExpression') {
      this.#checkOperator(node);
      this.#checkOperands(node);
    }
  }

  #checkNumber(node: Literal): void {
    const written = node.raw?.replaceAll('_', '') ?? '';
    if (/^0\d/.test(written)) {
      const isGroup = /\d[,.]$/.test(this.#tree.code.slice(0, tools.startOf(node)).slice(-2));
      const plain = written.replace(/^0+(?=\d)/, '');
      const advice = `Write ${plain} without a zero before it, or put it in quotes if it is text`;
      this.refuse(node, isGroup ? DIGITS : advice);
    } else if (/^[1-9]\d{0,2}\.000$/.test(written)) {
      const whole = written.slice(0, -4);
      this.refuse(
        node,
        `A point starts the decimals. Write ${whole}000 or ${whole}, whichever you mean`,
      );
    } else if (isNumericText(written) && !fitsNumber(written)) {
      this.refuse(node, `${written} ${TOO_LONG}. If it is an id, put it in quotes`);
    }
  }

  /** `status == "paid" || "sent"`, and what `x = 1 ? a : b` leaves as the condition. */
  #checkLiteralCondition(node: Literal): void {
    const tree = this.#tree;
    const parent = tree.parentOf(node);
    if (typeof node.value !== 'string' && typeof node.value !== 'number') return;
    if (parent?.type === 'ConditionalExpression' && parent.test === node) {
      const assignment = tree.parentOf(parent);
      if (assignment?.type === 'AssignmentExpression' && !tree.isResult(assignment))
        this.refuse(tree.signAfter(assignment.left), COMPARING, 1);
    }
    let before: AnyNode | undefined;
    if (parent?.type === 'CallExpression' && /^(?:AND|OR)$/.test(this.meanings.calleeOf(parent))) {
      before = parent.arguments[parent.arguments.indexOf(node) - 1];
    } else if (parent?.type === 'LogicalExpression' && parent.operator !== '??') {
      if (parent.left === node)
        return this.refuse(node, 'Repeat the comparison for each value, as in x == 1 || x == 2');
      if (parent.operator === '||' || this.uses.isCondition(node)) before = parent.left;
    }
    while (before?.type === 'LogicalExpression' && before.operator === '||') before = before.right;
    if (before?.type !== 'BinaryExpression' || !EQUALITY.test(before.operator)) return;
    if (this.uses.isCondition(node) || this.uses.kindOf(before.right) === this.uses.kindOf(node)) {
      const subject = `${tree.textOf(before.left)} ${before.operator}`;
      this.refuse(node, `Repeat the comparison for each value: ${subject} ${tree.textOf(node)}`);
    }
  }

  #checkOperator(node: BinaryExpression): void {
    const { left, right, operator } = node;
    const sign = this.#tree.signAfter(left);
    if (operator === '^') {
      this.refuse(sign, '^ does not raise to a power here. Write ** instead, as in 2 ** 3');
    } else if (
      (operator === '&' || operator === '|') &&
      !this.#isMask(left) &&
      !this.#isMask(right)
    ) {
      const advice =
        operator === '&'
          ? '& does not join text here. Write + to join text, as in first + " " + last, or && for "and"'
          : 'Write || for "or"';
      this.refuse(sign, advice);
    } else if (operator === '%') {
      const isAttached = /\S/.test(this.#tree.code[sign - 1] ?? '');
      const standsApart =
        /[\s(]/.test(this.#tree.code[sign + 1] ?? '') && left.type !== 'Identifier';
      if (
        right.type === 'UnaryExpression'
          ? isAttached || /^[-+]\s/.test(this.#tree.textOf(right))
          : isAttached && standsApart && /\d/.test(this.#tree.code[sign - 1] ?? '')
      )
        this.refuse(sign, PERCENT);
    } else if (operator === 'in' && /^(?:ArrayExpression|Literal)$/.test(right.type)) {
      const better = `${this.#tree.textOf(right)}.includes(${this.#tree.textOf(left)})`;
      this.refuse(sign, `"in" does not search a list here. Write ${better}`);
    } else if (this.#negatesOneSide(node)) {
      this.refuse(left, 'This ! applies only to the value after it. Write != or !(a == b)');
    } else if (DATE.test(this.#tree.textOf(node))) {
      this.refuse(
        node,
        'This would be calculated as a number. Put a date in quotes, as in "2025-12-31"',
      );
    } else if (left.type === 'BinaryExpression' && left.start === node.start) {
      const isChain = [ORDERING, EQUALITY].some(
        (kind) => kind.test(operator) && kind.test(left.operator),
      );
      if (isChain) this.refuse(sign, 'Compare two values at a time, as in 1 < x && x < 5');
    }
  }

  #negatesOneSide({ left, right, operator, start }: BinaryExpression): boolean {
    if (left.type !== 'UnaryExpression' || left.operator !== '!' || left.start !== start)
      return false;
    if (ORDERING.test(operator)) return true;
    const isDouble = left.argument.type === 'UnaryExpression';
    return EQUALITY.test(operator) && !isDouble && this.uses.kindOf(right) !== 'unknown';
  }

  /** Whether the operand shows that `&` or `|` is meant to work on bits. */
  #isMask(node: AnyNode): boolean {
    if (node.type === 'Literal') return typeof node.value !== 'string';
    if (node.type === 'UnaryExpression') return node.operator === '~';
    if (node.type === 'BinaryExpression') return /^(?:<<|>>>?|[&|])$/.test(node.operator);
    const declaration = node.type === 'Identifier' ? this.#tree.declarationOf(node) : undefined;
    const value = declaration?.type === 'VariableDeclarator' ? declaration.init : undefined;
    return (
      Boolean(value) &&
      value?.type !== 'Identifier' &&
      (value?.end ?? 0) < node.start &&
      this.#isMask(value as AnyNode)
    );
  }

  #checkOperands({ left, right, operator }: BinaryExpression): void {
    const computes = ARITHMETIC.test(operator);
    if (!computes && operator !== '+' && !ORDERING.test(operator) && !EQUALITY.test(operator))
      return;
    for (const [side, other] of [
      [left, right],
      [right, left],
    ] as const) {
      if (/^(?:Array|Object)Expression$/.test(side.type)) this.refuse(side, BRACKETS);
      const callee = side.type === 'CallExpression' ? side.callee : undefined;
      const isFixed = callee?.type === 'MemberExpression' && keyOf(callee) === 'toFixed';
      if (isFixed && operator === '+' && /^(?:number|digits)$/.test(this.uses.kindOf(other)))
        this.refuse(
          callee.property,
          'toFixed gives text, which + would join. To round a number, use ROUND',
        );
      if (side.type !== 'Literal' || typeof side.value !== 'string') continue;
      const namesField = this.meanings.names.fields?.has(side.value) === true;
      const kind = this.uses.kindOf(other);
      const besideField =
        kind === 'field' && !EQUALITY.test(operator) && this.meanings.fieldOf(other) !== side.value;
      if (namesField && (computes || kind === 'number' || besideField))
        this.refuse(side, `In quotes, this is only text. ${howToName(side.value)}`);
      else if (computes && !isNumericText(side.value))
        this.refuse(side, `${this.#tree.textOf(side)} is text, and ${operator} needs a number`);
    }
  }
}
