// Refuses a formula that is valid JavaScript, but would not compute what its author has in mind.

import type {
  AnyNode,
  AssignmentExpression,
  BinaryExpression,
  CallExpression,
  Identifier,
  SequenceExpression,
} from 'acorn';

import type { Setup } from '../host.ts';
import type { Prepared } from '../source/prepare.ts';
import { positionFinder } from '../source/text.ts';
import { isNumericText } from './fields.ts';
import { type Helpers, helpersError } from './helpers.ts';
import { tools } from './lent.ts';
import { meaningBesidesColumn, type Meanings } from './meanings.ts';
import { ARGUMENT_COUNTS } from './spreadsheet.ts';
import { BRACKETS, COMPARING, DIGITS, howToName, PERCENT, writeInstead } from './syntax-errors.ts';
import { keyOf, type Tree } from './tree.ts';
import { problemWithName } from './unknown-names.ts';
import { ARITHMETIC, EQUALITY, ORDERING, Uses } from './uses.ts';

type Formula = Prepared & { helpers?: Helpers };

const PURE_CALL = /^(?:Math\.\w+|[A-Z]+|Number|String)$/;
const HAS_EFFECT = /^(?:Assignment|Update|Await|Yield|New|TaggedTemplate|Import)Expression$/;
const DATE = /^(?:\d{4}-\d\d?-\d\d?|\d\d?\/\d\d?\/\d{4})$/;
const JOINED_LINES =
  'This line continues the line before it. Put an operator between them, or a ; after the first';

class Checker {
  /** A mistake that explains a lost value or a missing result is reported before those. */
  readonly found: [rank: number, offset: number, message: string][] = [];
  readonly #tree: Tree;
  readonly #uses: Uses;

  constructor(
    private readonly formula: Formula,
    private readonly meanings: Meanings,
    private readonly setup: Setup,
  ) {
    const tree = (this.#tree = meanings.tree);
    this.#uses = new Uses(meanings);
    for (const node of tree.nodes) this.#check(node);
    const givesResult = (node: AnyNode): boolean =>
      tree.isResult(node) ||
      (node.type === 'ReturnStatement' && Boolean(node.argument) && !tree.functionAround(node));
    if (!formula.entry && !tree.nodes.some(givesResult)) {
      const last = tree.statements.at(-1);
      const advice = 'The formula gives no result. End it with the value that it should give';
      this.#refuse(last ?? 0, advice, 2);
    }
  }

  #refuse(place: AnyNode | number, message: string, rank = 0): void {
    this.found.push([rank, typeof place === 'number' ? place : tools.startOf(place), message]);
  }

  #check(node: AnyNode): void {
    const tree = this.#tree;
    const parent = tree.parentOf(node);
    if (this.meanings.fieldOf(node) !== undefined) this.#checkUnchanged(node);
    switch (node.type) {
      case 'Identifier':
        return this.#checkName(node);
      case 'Literal':
        if (/^0\d/.test(node.raw ?? '')) {
          const isGroup = /\d[,.]$/.test(tree.code.slice(0, tools.startOf(node)).slice(-2));
          const plain = node.raw?.replace(/^0+(?=\d)/, '') ?? '';
          this.#refuse(
            node,
            isGroup
              ? DIGITS
              : `Write ${plain} without a zero before it, or put it in quotes if it is text`,
          );
        }
        return this.#checkLiteralCondition(node);
      case 'BinaryExpression':
        this.#checkOperator(node);
        return this.#checkOperands(node);
      case 'AssignmentExpression':
        return this.#checkAssignment(node);
      case 'SequenceExpression':
        return this.#checkCommas(node);
      case 'CallExpression':
        this.#checkArguments(node);
        return this.#checkCall(node);
      case 'MemberExpression':
        if (node.computed && this.#breaksLineAfter(node.object))
          this.#refuse(tree.signAfter(node.object), JOINED_LINES);
        return;
      case 'TaggedTemplateExpression':
        if (this.#breaksLineAfter(node.tag)) this.#refuse(node.quasi, JOINED_LINES);
        return;
      case 'ArrowFunctionExpression': {
        const [first] = node.params;
        const isBareField =
          first?.type === 'Identifier' &&
          first.start === node.start &&
          this.meanings.names.fields?.has(first.name);
        if (isBareField && (tree.isResult(parent) || this.#uses.isCondition(node)))
          this.#refuse(tree.signAfter(first), writeInstead('=>', '>='));
        return;
      }
      case 'ExpressionStatement': {
        const { expression, directive } = node;
        const isEntry = this.formula.entry && expression.type === 'Identifier';
        if (directive !== 'use strict' && !isEntry && !this.#hasEffect(expression)) {
          const advice =
            'This value is not used, since only the last one is the result. Join the parts with an operator such as +';
          this.#refuse(node, advice, 1);
        }
        return;
      }
      case 'SwitchStatement':
        for (const { consequent } of node.cases.slice(0, -1)) {
          const last = consequent.at(-1);
          if (last?.type === 'ExpressionStatement' && tree.isResult(last.expression))
            this.#refuse(last, 'Write break after this value, or the next case replaces it');
        }
        return;
      case 'ReturnStatement':
        if (!node.argument && !tree.functionAround(node))
          this.#refuse(node, 'Write the result after return, on the same line');
        return;
      case 'WithStatement':
        return this.#refuse(node, 'A formula cannot use `with`');
    }
  }

  #checkName(use: Identifier): void {
    const tree = this.#tree;
    const problem = problemWithName(use, this.meanings);
    if (problem !== undefined) return this.#refuse(use, problem);
    const declaration = tree.declarationOf(use);
    if (declaration?.type !== 'VariableDeclarator' || !declaration.init) return;
    if (
      declaration.init.type === 'CallExpression' &&
      tree.parentOf(use)?.type === 'BinaryExpression'
    )
      this.#checkAwaited(declaration.init);
    const isInside = use.start >= declaration.init.start && use.end <= declaration.init.end;
    const isLabel = /^(?:property|key)$/.test(tree.roleOf(use) ?? '');
    if (isInside && !isLabel && tree.functionAround(use) === tree.functionAround(declaration))
      this.#refuse(
        use,
        `"${use.name}" is used in its own definition. Give the new value another name`,
      );
  }

  #checkUnchanged(field: AnyNode): void {
    const tree = this.#tree;
    const name = this.meanings.fieldOf(field) ?? '';
    let part = field;
    for (let next; (next = tree.memberOf(part));) part = next;
    if (!tree.isChanged(part)) return;
    const parent = tree.parentOf(part);
    const isEquals = parent?.type === 'AssignmentExpression' && parent.operator === '=';
    const advice = isEquals ? COMPARING : 'Give the new value a name of its own, with const';
    this.#refuse(
      isEquals ? tree.signAfter(part) : field,
      `A formula cannot change the field "${name}". ${advice}`,
    );
  }

  #checkAssignment(node: AssignmentExpression): void {
    const sign = this.#tree.signAfter(node.left);
    if (node.operator === '^=') this.#refuse(sign, writeInstead('^=', '**='));
    // `while (match = pattern.exec(text))` is meant as it is written.
    const isIdiom =
      /^(?:Call|Await|Member)Expression$/.test(node.right.type) &&
      /While|For/.test(this.#tree.parentOf(node)?.type ?? '');
    if (node.operator === '=' && this.#uses.isCondition(node) && !isIdiom)
      this.#refuse(sign, COMPARING);
  }

  /** `status == "paid" || "sent"`, and what `x = 1 ? a : b` leaves as the condition. */
  #checkLiteralCondition(node: AnyNode & { type: 'Literal' }): void {
    const tree = this.#tree;
    const parent = tree.parentOf(node);
    if (typeof node.value !== 'string' && typeof node.value !== 'number') return;
    if (parent?.type === 'ConditionalExpression' && parent.test === node) {
      const assignment = tree.parentOf(parent);
      if (assignment?.type === 'AssignmentExpression' && !tree.isResult(assignment))
        this.#refuse(tree.signAfter(assignment.left), COMPARING, 1);
    }
    if (parent?.type !== 'LogicalExpression' || parent.operator !== '||') return;
    if (
      parent.left.type === 'BinaryExpression' &&
      EQUALITY.test(parent.left.operator) &&
      this.#uses.isCondition(node)
    ) {
      const subject = `${tree.textOf(parent.left.left)} ${parent.left.operator}`;
      this.#refuse(node, `Repeat the comparison for each value: ${subject} ${tree.textOf(node)}`);
    }
  }

  #checkOperator(node: BinaryExpression): void {
    const { left, right, operator } = node;
    const sign = this.#tree.signAfter(left);
    if (operator === '^') {
      this.#refuse(sign, '^ does not raise to a power here. Write ** instead, as in 2 ** 3');
    } else if (
      (operator === '&' || operator === '|') &&
      !this.#isMask(left) &&
      !this.#isMask(right)
    ) {
      const advice =
        operator === '&'
          ? '& does not join text here. Write + to join text, as in first + " " + last, or && for "and"'
          : 'Write || for "or"';
      this.#refuse(sign, advice);
    } else if (operator === '%') {
      const isAttached = /\S/.test(this.#tree.code[sign - 1] ?? '');
      const standsApart =
        /[\s(]/.test(this.#tree.code[sign + 1] ?? '') && left.type !== 'Identifier';
      if (
        right.type === 'UnaryExpression'
          ? isAttached || /^[-+]\s/.test(this.#tree.textOf(right))
          : isAttached && standsApart && /\d/.test(this.#tree.code[sign - 1] ?? '')
      )
        this.#refuse(sign, PERCENT);
    } else if (DATE.test(this.#tree.textOf(node))) {
      this.#refuse(
        node,
        'This would be calculated as a number. Put a date in quotes, as in "2025-12-31"',
      );
    } else if (left.type === 'BinaryExpression' && left.start === node.start) {
      const isChain = [ORDERING, EQUALITY].some(
        (kind) => kind.test(operator) && kind.test(left.operator),
      );
      if (isChain) this.#refuse(sign, 'Compare two values at a time, as in 1 < x && x < 5');
    }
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
      if (/^(?:Array|Object)Expression$/.test(side.type)) this.#refuse(side, BRACKETS);
      const callee = side.type === 'CallExpression' ? side.callee : undefined;
      const isFixed = callee?.type === 'MemberExpression' && keyOf(callee) === 'toFixed';
      if (isFixed && operator === '+' && this.#uses.kindOf(other) !== 'text')
        this.#refuse(
          callee.property,
          'toFixed gives text, which + would join. To round a number, use ROUND',
        );
      if (side.type !== 'Literal' || typeof side.value !== 'string') continue;
      const namesField = this.meanings.names.fields?.has(side.value) === true;
      if (namesField && (computes || this.#uses.kindOf(other) === 'number'))
        this.#refuse(side, `In quotes, this is only text. ${howToName(side.value)}`);
      else if (computes && !isNumericText(side.value))
        this.#refuse(side, `${this.#tree.textOf(side)} is text, and ${operator} needs a number`);
    }
  }

  #checkCommas(node: SequenceExpression): void {
    const tree = this.#tree;
    // source/prepare.ts writes `0, ({ ... })`, and `(0, f)()` is an idiom.
    if (tree.roleOf(node) === 'callee' || /^0, \((?:\{|async|function)/.test(tree.textOf(node)))
      return;
    for (const part of node.expressions.slice(0, -1)) {
      const comma = tree.signAfter(part);
      if (this.#isInNumber(comma)) return this.#refuse(comma, DIGITS);
      if (!this.#hasEffect(part))
        return this.#refuse(
          comma,
          'All that comes before this comma would be dropped. Write an operator such as + instead',
        );
    }
  }

  #isInNumber(comma: number): boolean {
    return /^\d,\d$/.test(this.#tree.code.slice(comma - 1, comma + 2));
  }

  #checkArguments(call: CallExpression): void {
    const tree = this.#tree;
    const name = this.meanings.calleeOf(call);
    const given = call.arguments;
    if (!PURE_CALL.test(name) || given.some(({ type }) => type === 'SpreadElement')) return;
    const [, least = 0, most = Infinity] =
      ARGUMENT_COUNTS.find(([names]) => names.test(name)) ?? [];
    const commas = given.slice(0, -1).map((argument) => tree.signAfter(argument));
    const inNumber = commas.find((comma) => this.#isInNumber(comma));
    // `MIN(total, 1,500)` has a space after the comma that separates, and none in the number.
    const isMixed =
      least !== most && given.length > 2 && commas.some((comma) => tree.code[comma + 1] === ' ');
    if (inNumber !== undefined && (given.length > most || isMixed))
      return this.#refuse(inNumber, DIGITS);
    if (given.length >= least && given.length <= most) return;
    const count = least === most ? `${least}` : `${least} or ${most}`;
    const advice = /^Math\.(?:round|floor|ceil|trunc)$/.test(name)
      ? '. For decimal places, use ROUND, ROUNDUP or ROUNDDOWN'
      : '';
    this.#refuse(
      call,
      `${name} takes ${count} ${most === 1 ? 'value' : 'values'}, not ${given.length}${advice}`,
    );
  }

  #checkCall(call: CallExpression): void {
    const tree = this.#tree;
    const { callee } = call;
    const opening = tree.signAfter(callee);
    if (this.#breaksLineAfter(callee)) return this.#refuse(opening, JOINED_LINES, -1);
    const isValue =
      callee.type === 'Literal' || /^(?:number|text)$/.test(this.#uses.kindOf(callee));
    if (isValue || callee.type === 'BinaryExpression')
      return this.#refuse(opening, 'To multiply, write * before the (');
    const parent = tree.parentOf(call);
    const isComputedWith =
      parent?.type === 'CallExpression'
        ? PURE_CALL.test(this.meanings.calleeOf(parent)) && !this.meanings.isChoice(parent)
        : /^(?:BinaryExpression|TemplateLiteral)$/.test(parent?.type ?? '');
    if (isComputedWith || this.#uses.isCondition(call)) this.#checkAwaited(call);
  }

  #checkAwaited(call: CallExpression): void {
    const name = this.#hostFunctionOf(call.callee);
    const place = this.setup.functions.findIndex((one) => one.replaceAll('-', '_') === name);
    if (place >= 0 && !this.setup.synchronous.includes(place))
      this.#refuse(call, `Write await before ${name ?? ''}, to wait for its answer`);
  }

  #hostFunctionOf(callee: AnyNode): string | undefined {
    if (callee.type !== 'MemberExpression')
      return this.meanings.of(callee) === 'host' ? (callee as Identifier).name : undefined;
    const owner = this.#hostFunctionOf(callee.object);
    return owner && `${owner}.${keyOf(callee)?.replaceAll('-', '_') ?? ''}`;
  }

  /** Whether the bracket that follows the node starts a line. */
  #breaksLineAfter(node: AnyNode): boolean {
    const { code } = this.#tree;
    const sign = this.#tree.signAfter(node);
    return code[sign] !== '?' && /[\n\r]\s*$/.test(code.slice(tools.endOf(node), sign));
  }

  #hasEffect(node: AnyNode): boolean {
    switch (node.type) {
      case 'CallExpression':
        if (!this.meanings.isChoice(node)) return !PURE_CALL.test(this.meanings.calleeOf(node));
        return node.arguments.slice(1).some((branch) => this.#hasEffect(branch));
      case 'ChainExpression':
        return this.#hasEffect(node.expression);
      case 'LogicalExpression':
        return this.#hasEffect(node.right);
      case 'ConditionalExpression':
        return this.#hasEffect(node.consequent) || this.#hasEffect(node.alternate);
      case 'SequenceExpression':
        return this.#hasEffect(node.expressions.at(-1) as AnyNode);
      case 'UnaryExpression':
        return node.operator === 'delete' || node.operator === 'void';
      default:
        return HAS_EFFECT.test(node.type);
    }
  }
}

/** Throws SYNTAX_ERROR for the first mistake. */
export function checkFormula(formula: Formula, meanings: Meanings, setup: Setup): void {
  const { code, layers, helpers } = formula;
  for (const [name, offset, isTested] of helpers?.free ?? []) {
    if (isTested || meaningBesidesColumn(name, meanings.names) !== 'unknown') continue;
    const advice = meanings.names.fields?.has(name) ? '. Pass the field as an argument' : '';
    throw helpersError(helpers as Helpers, offset, `${name} is not defined${advice}`);
  }
  const map = tools.sourceMapOf(layers, []);
  const { found } = new Checker(formula, meanings, setup);
  for (const [, offset, message] of found.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const position = map.position(positionFinder(code)(offset));
    // Line 0 is code that TypeScript's compiler has added.
    if (position[0] > 0) throw tools.runtimeError('SYNTAX_ERROR', message, position);
  }
}

/** All the fields, if the formula or a helper gets the input as a whole. */
export function usedFields({ entry, helpers }: Formula, meanings: Meanings): string[] {
  const { tree, names } = meanings;
  const takesWhole = (node: AnyNode): boolean => {
    const member = meanings.isInput(node) ? tree.memberOf(node) : undefined;
    return meanings.isInput(node) && (!member || meanings.fieldOf(member) === undefined);
  };
  const free = [...tree.free];
  const helpersTakeWhole =
    helpers?.free.some(([name]) => /^(?:input|globalThis)$/.test(name)) === true &&
    free.some((use) => meanings.of(use) === 'helper');
  const reachesGlobal = free.some(
    (use) => /^(?:globalThis|self|global|eval)$/.test(use.name) && meanings.of(use) === 'builtIn',
  );
  if (entry || helpersTakeWhole || reachesGlobal || free.some(takesWhole))
    return [...(names.fields ?? [])];
  return tree.nodes.flatMap((node) => meanings.fieldOf(node) ?? []);
}
