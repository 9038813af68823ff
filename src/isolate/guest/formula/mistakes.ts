// Refuses a formula that is valid JavaScript, but would not compute what its author has in mind.

import type {
  AnyNode,
  AssignmentExpression,
  CallExpression,
  Identifier,
  SequenceExpression,
} from 'acorn';

import type { Setup } from '../host.ts';
import type { Prepared } from '../source/prepare.ts';
import { positionFinder } from '../source/text.ts';
import { type Helpers, helpersError } from './helpers.ts';
import { tools } from './lent.ts';
import { meaningBesidesColumn, type Meanings } from './meanings.ts';
import { OperatorChecker } from './operator-mistakes.ts';
import { ARGUMENT_COUNTS } from './spreadsheet.ts';
import { COLON, COMPARING, DIGITS, writeInstead } from './syntax-errors.ts';
import { keyOf, type Tree } from './tree.ts';
import { problemWithName } from './unknown-names.ts';
import { Uses } from './uses.ts';

export type Formula = Prepared & { helpers?: Helpers };

const PURE_CALL = /^(?:Math\.\w+|[A-Z]+|Number|String)$/;
const HAS_EFFECT = /^(?:Assignment|Update|Await|Yield|New|TaggedTemplate|Import)Expression$/;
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
    const operators = new OperatorChecker(meanings, this.#uses, this.#refuse.bind(this));
    for (const node of tree.nodes) {
      this.#check(node);
      operators.check(node);
    }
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
      case 'IfStatement':
        if (node.consequent.type === 'EmptyStatement')
          this.#refuse(
            node.consequent,
            'This ; ends the if, so the condition has no effect. Leave it out',
          );
        return;
      case 'LabeledStatement':
        if (node.body.type === 'ExpressionStatement')
          this.#refuse(tree.signAfter(node.label), COLON);
        return;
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
    const part = tree.pathFrom(field);
    if (!tree.isChanged(part)) return;
    const parent = tree.parentOf(part);
    const isEquals = parent?.type === 'AssignmentExpression' && parent.operator === '=';
    if (isEquals && tree.code.startsWith('=!', tree.signAfter(part))) return;
    const advice = isEquals ? COMPARING : 'Give the new value a name of its own, with const';
    this.#refuse(
      isEquals ? tree.signAfter(part) : field,
      `A formula cannot change the field "${name}". ${advice}`,
    );
  }

  #checkAssignment(node: AssignmentExpression): void {
    const sign = this.#tree.signAfter(node.left);
    if (node.operator === '^=') this.#refuse(sign, writeInstead('^=', '**='));
    const target = node.left.type === 'MemberExpression' ? node.left.object : node.left;
    const isCondition = this.#uses.isCondition(node);
    const isOfRow = this.meanings.of(target) === 'column' || this.meanings.isInput(target);
    if (this.#tree.code.startsWith('=!', sign) && (isCondition || isOfRow))
      return this.#refuse(sign, writeInstead('=!', '!='));
    // `while (match = pattern.exec(text))` and `if ((match = ...))` are meant as they are written.
    const before = this.#tree.code.slice(0, tools.startOf(node)).trimEnd();
    const isMarked = node.right.type === 'CallExpression' && /[(&|!]\s*\($/.test(before.slice(-40));
    const isIdiom =
      /^(?:Call|Await|Member)Expression$/.test(node.right.type) &&
      (isMarked || /While|For/.test(this.#tree.parentOf(node)?.type ?? ''));
    if (node.operator === '=' && isCondition && !isIdiom) this.#refuse(sign, COMPARING);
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
    // Nobody multiplies by 1 or adds 0, and ROUND is hardly asked for ten places or more.
    const splitsNumber = (comma: number): boolean => {
      if (!this.#isInNumber(comma)) return false;
      const before = tree.code.slice(tools.startOf(call), comma);
      const hasManyPlaces = name.startsWith('ROUND') && /\d/.test(tree.code[comma + 2] ?? '');
      return (hasManyPlaces ? /[-+*/]\s*\d+$/ : /(?:[*/]\s*1|[-+*/]\s*0)$/).test(before);
    };
    const split = commas.find(splitsNumber);
    if (split !== undefined)
      return this.#refuse(split, `${DIGITS}. If these are two values, put a space after the comma`);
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
      callee.type === 'Literal' || /^(?:number|text|digits)$/.test(this.#uses.kindOf(callee));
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
