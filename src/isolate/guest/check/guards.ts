// Tells whether a script is prepared for a name or a property to be missing.

import ts from 'typescript';

import type { Absence } from './absence.ts';
import type { Subject } from './subject.ts';
import {
  changeOf,
  functionAround,
  holds,
  isAccess,
  isCondition,
  isDereferenced,
  isEquality,
  isLogical,
  isNegation,
  isNullish,
  isPredicate,
  keyNamed,
  keyOf,
  nameOf,
  pathOf,
  visitAll,
  withoutParentheses,
} from './syntax.ts';

const { SyntaxKind } = ts;

export const enum Guard {
  None,
  /** The script goes on without the value, as in `a.b ?? 0`, `a.b?.c` and `if (a.b)`. */
  Fallback,
  /** The script asks whether the value is there, as in `typeof a.b` and `'b' in a`. */
  Probe,
}

const TYPE_TESTS = /^(?:Array\.isArray|Number\.is\w+|isNaN|isFinite|Boolean)$/;
const CONVERSIONS = /^(?:Number|parseInt|parseFloat|Number\.parse\w+)$/;

/** The owner and the key in `'key' in owner`, `Object.hasOwn(owner, 'key')` and their kin. */
function keyTestOf(node: ts.Node): [owner: ts.Expression, key: string] | undefined {
  let owner, key;
  if (ts.isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.InKeyword) {
    [key, owner] = [node.left, node.right];
  } else if (ts.isCallExpression(node) && isAccess(node.expression)) {
    if (keyOf(node.expression) === 'hasOwnProperty')
      [owner, key] = [node.expression.expression, node.arguments[0]];
    else if (
      /^(?:Object\.hasOwn|Reflect\.has)$|hasOwnProperty\.call$/.test(pathOf(node.expression))
    )
      [owner, key] = node.arguments;
  }
  return owner && key && ts.isStringLiteralLike(key) ? [owner, key.text] : undefined;
}

function guardOfOperand(node: ts.Node, parent: ts.BinaryExpression): Guard {
  const operator = parent.operatorToken.kind;
  const other = parent.left === node ? parent.right : parent.left;
  if (operator === SyntaxKind.InstanceOfKeyword) return Guard.Probe;
  if (isEquality(operator)) {
    const isBoolean =
      other.kind === SyntaxKind.TrueKeyword || other.kind === SyntaxKind.FalseKeyword;
    if (isNullish(other)) return Guard.Probe;
    return isBoolean ? Guard.Fallback : Guard.None;
  }
  if (!isLogical(operator)) return Guard.None;
  // The last of several candidates, as in `a.name ?? a.title`, is read only if the others fail.
  const isCandidate = parent.left === node || operator !== SyntaxKind.AmpersandAmpersandToken;
  return isCandidate ? Guard.Fallback : guardAround(parent);
}

/** How the code around the node guards the node's value. */
function guardAround(node: ts.Node): Guard {
  const { parent } = node;
  if (ts.isParenthesizedExpression(parent) || ts.isAwaitExpression(parent))
    return guardAround(parent);
  if (ts.isTypeOfExpression(parent) || ts.isDeleteExpression(parent)) return Guard.Probe;
  if (ts.isBinaryExpression(parent)) return guardOfOperand(node, parent);
  if (ts.isConditionalExpression(parent) && parent.condition !== node) return guardAround(parent);
  if (ts.isArrayLiteralExpression(parent)) {
    const isSifted =
      isAccess(parent.parent) && /^(?:filter|find)$/.test(keyOf(parent.parent) ?? '');
    return isSifted ? Guard.Fallback : Guard.None;
  }
  if (isAccess(parent) || ts.isCallExpression(parent)) {
    if (parent.expression === node) return parent.questionDotToken ? Guard.Fallback : Guard.None;
    if (TYPE_TESTS.test(pathOf(parent.expression))) return Guard.Fallback;
    return CONVERSIONS.test(pathOf(parent.expression)) ? guardAround(parent) : Guard.None;
  }
  const isVerdict = ts.isReturnStatement(parent)
    ? isPredicate(functionAround(parent) ?? parent)
    : isPredicate(parent);
  return isVerdict || isCondition(node) || ts.isSpreadAssignment(parent)
    ? Guard.Fallback
    : Guard.None;
}

/** The name of the variable that the node's value is put in. */
function keeperOf(node: ts.Node): ts.Node | undefined {
  const { parent } = node;
  if (ts.isBindingElement(node)) return node.name;
  if (ts.isVariableDeclaration(parent)) return parent.name;
  return ts.isBinaryExpression(parent) && changeOf(parent.left) === 'set' ? parent.left : undefined;
}

/** The value whose type the node asks for. */
function typeTestOf(node: ts.Node): ts.Node | undefined {
  if (ts.isTypeOfExpression(node)) return withoutParentheses(node.expression);
  if (ts.isCallExpression(node) && pathOf(node.expression) === 'Array.isArray')
    return node.arguments[0];
  const isInstanceTest =
    ts.isBinaryExpression(node) && node.operatorToken.kind === SyntaxKind.InstanceOfKeyword;
  return isInstanceTest ? node.left : undefined;
}

/** Whether the statement never goes on to the one after it. */
function leaves(statement: ts.Statement | undefined): boolean {
  if (statement === undefined) return false;
  if (ts.isBlock(statement)) return leaves(statement.statements.at(-1));
  return (
    ts.isReturnStatement(statement) ||
    ts.isThrowStatement(statement) ||
    ts.isBreakOrContinueStatement(statement)
  );
}

export class Guards {
  readonly #subject: Subject;
  readonly #absence: Absence;
  /** The strongest guard that each property's name or variable's name has anywhere in the script. */
  #tested: Map<string, Guard> | undefined;
  readonly #exits = new Map<ts.Node, number>();

  constructor(subject: Subject, absence: Absence) {
    this.#subject = subject;
    this.#absence = absence;
  }

  /**
   * A test of a property anywhere guards all its uses, as in `if (a.b) use(a.b)`. With `owner`, only
   * a test on an object that is written in the same way counts.
   */
  ofProperty(node: ts.Node, key: string, owner?: ts.Node): Guard {
    const uses = this.#subject.scopes.of(keeperOf(node) ?? node)?.uses ?? [];
    const hasFallback = ts.isBindingElement(node)
      ? node.initializer !== undefined
      : isAccess(node) && node.questionDotToken !== undefined && !isDereferenced(node);
    return uses.reduce<Guard>(
      (most, use) => Math.max(most, guardAround(use)),
      Math.max(
        this.#anywhere(`${owner ? pathOf(owner) : ''}.${key}`),
        hasFallback ? Guard.Fallback : Guard.None,
      ),
    );
  }

  /** TypeScript follows a test of a variable's type, but not `typeof rows[i]` or `if (value.then)`. */
  hasUnfollowedTypeTest(owner: ts.Node): boolean {
    if (pathOf(owner) !== '') return this.#anywhere(`${pathOf(owner)}.then`) !== Guard.None;
    return this.#anywhere(`typeof ${owner.getText()}`) !== Guard.None;
  }

  /** Only `typeof name` and a look at the global object can test for a name without throwing. */
  isNameTested(name: string): boolean {
    return this.#anywhere(name) !== Guard.None;
  }

  #anywhere(name: string): Guard {
    if (this.#tested === undefined) {
      const tested = (this.#tested = new Map<string, Guard>());
      const note = (key: string, guard: Guard): void =>
        void tested.set(key, Math.max(guard, tested.get(key) ?? Guard.None));
      const noteKey = (owner: ts.Node, key: string | undefined, guard: Guard): void => {
        if (key === undefined) return;
        const path = pathOf(owner);
        note(`${path}.${key}`, guard);
        note(path === 'globalThis' ? key : `.${key}`, guard);
      };
      visitAll(this.#subject.body, (node) => {
        if (isAccess(node)) noteKey(node.expression, keyOf(node), guardAround(node));
        const operand = ts.isTypeOfExpression(node) && withoutParentheses(node.expression);
        if (operand && ts.isIdentifier(operand)) note(nameOf(operand), Guard.Probe);
        const typed = typeTestOf(node);
        if (typed !== undefined) note(`typeof ${typed.getText()}`, Guard.Probe);
        const test = keyTestOf(node);
        if (test !== undefined) noteKey(...test, Guard.Probe);
      });
    }
    return this.#tested.get(name) ?? Guard.None;
  }

  /**
   * Whether the node is in a `try` that is there to find out if the node works. A `try` that also
   * calls a host function is there for the errors of that call.
   */
  isTried(node: ts.Node): boolean {
    const isHostCall = (one: ts.Node): boolean => this.#subject.hostFunctionOf(one) !== undefined;
    const block = ts.findAncestor(node, (one) => {
      const { parent } = one;
      return (
        !ts.isSourceFile(one) &&
        ts.isTryStatement(parent) &&
        parent.tryBlock === one &&
        !!parent.catchClause
      );
    });
    return block !== undefined && !holds(block, isHostCall);
  }

  /** Whether the node runs only if something is there that is sure to be missing. */
  isRuledOut(node: ts.Node): boolean {
    const { parent } = node;
    if (node === this.#subject.body) return false;
    let ruledOut = false;
    if (ts.isIfStatement(parent) && node !== parent.expression) {
      ruledOut = this.#truthOf(parent.expression) === (node === parent.elseStatement);
    } else if (ts.isConditionalExpression(parent) && node !== parent.condition) {
      ruledOut = this.#truthOf(parent.condition) === (node === parent.whenFalse);
    } else if (ts.isWhileStatement(parent) && node === parent.statement) {
      ruledOut = this.#truthOf(parent.expression) === false;
    } else if (ts.isBinaryExpression(parent) && node === parent.right) {
      const { kind } = parent.operatorToken;
      ruledOut =
        isLogical(kind) && this.#truthOf(parent.left) === (kind === SyntaxKind.BarBarToken);
    } else if (ts.isBlock(parent) && !ts.isFunctionDeclaration(node)) {
      ruledOut = node.pos >= this.#exitOf(parent);
    }
    return ruledOut || this.isRuledOut(parent);
  }

  /** Where the block is sure to have been left, as it is after `if (!shop.bulk) return`. */
  #exitOf(block: ts.Block): number {
    let exit = this.#exits.get(block);
    if (exit === undefined) {
      const isExit = (one: ts.Statement): boolean =>
        ts.isIfStatement(one) &&
        leaves(one.thenStatement) &&
        this.#truthOf(one.expression) === true;
      this.#exits.set(block, (exit = block.statements.find(isExit)?.end ?? Infinity));
    }
    return exit;
  }

  /** The truth of a condition, if what is missing decides it. */
  #truthOf(condition: ts.Expression): boolean | undefined {
    const node = this.#subject.valueOf(condition);
    if (isNegation(node)) return opposite(this.#truthOf(node.operand));
    if (this.#isMissing(node) || this.#isMissing(withoutParentheses(condition))) return false;
    const [owner, key] = keyTestOf(node) ?? [];
    if (owner !== undefined && key !== undefined) {
      const lacks =
        pathOf(owner) === 'globalThis'
          ? this.#absence.isUndefinedGlobal(key)
          : this.#absence.lackOf(owner, key)?.isCertain;
      return lacks === true ? false : undefined;
    }
    if (ts.isCallExpression(node) && pathOf(node.expression) === 'Array.isArray')
      return node.arguments.some((one) => this.#isMissing(one)) ? false : undefined;
    return ts.isBinaryExpression(node) ? this.#truthOfOperation(node) : undefined;
  }

  #isMissing(node: ts.Expression): boolean {
    const declaration = this.#subject.scopes.fixedDeclarationOf(node);
    if (declaration === undefined || !ts.isBindingElement(declaration))
      return this.#absence.isAbsent(node);
    const key = keyNamed(declaration.propertyName ?? declaration.name);
    const { parent, initializer, dotDotDotToken } = declaration;
    if (key === undefined || initializer || dotDotDotToken || ts.isArrayBindingPattern(parent))
      return false;
    return this.#absence.lackOf(parent, key)?.isCertain === true;
  }

  #truthOfOperation({ left, operatorToken, right }: ts.BinaryExpression): boolean | undefined {
    const operator = operatorToken.kind;
    if (isLogical(operator)) {
      const deciding = operator !== SyntaxKind.AmpersandAmpersandToken;
      const [first, second] = [this.#truthOf(left), this.#truthOf(right)];
      if (first === deciding || second === deciding) return deciding;
      return first === second ? first : undefined;
    }
    if (!isEquality(operator)) return undefined;
    const areEqual = this.#areEqual(left, right) ?? this.#areEqual(right, left);
    const asksForEqual =
      operator === SyntaxKind.EqualsEqualsToken || operator === SyntaxKind.EqualsEqualsEqualsToken;
    return asksForEqual ? areEqual : opposite(areEqual);
  }

  #areEqual(tested: ts.Expression, other: ts.Expression): boolean | undefined {
    if (ts.isTypeOfExpression(tested) && ts.isStringLiteralLike(other))
      return this.#isMissing(withoutParentheses(tested.expression))
        ? other.text === 'undefined'
        : undefined;
    return isNullish(other) && this.#isMissing(tested) ? true : undefined;
  }
}

const opposite = (truth: boolean | undefined): boolean | undefined =>
  truth === undefined ? undefined : !truth;
