// The syntax tree of a formula or of its helpers, and the names in it that it does not declare.

import type { AnyNode, Identifier, MemberExpression } from 'acorn';

import type { TopStatement } from '../source/parse.ts';
import { tools } from './lent.ts';

/** The variable to which source/shape.ts assigns a script's last expression. */
const RESULT = '$runsdk_value';
const BLOCK = /^(?:Block|For|ForIn|ForOf|Switch)Statement$|^StaticBlock$/;
const FUNCTION = /Function/;
/** Through these a script can reach the global object, or run code that is not in its tree. */
const OPENING_NAMES = /^(?:globalThis|self|global|require|eval|Function)$/;
const OPENING_NODES = /^(?:ThisExpression|WithStatement|ImportExpression|ImportDeclaration)$/;

const isNode = (part: unknown): part is AnyNode =>
  typeof part === 'object' && part !== null && 'type' in part;

/** The name of the member, unless it is only known when the script runs. */
export function keyOf({ computed, property }: MemberExpression): string | undefined {
  if (!computed) return (property as Identifier).name;
  if (property.type === 'Literal') return String(property.value);
  if (property.type !== 'TemplateLiteral' || property.expressions.length > 0) return undefined;
  return property.quasis[0]?.value.cooked ?? undefined;
}

/** The name of the method that the node calls, or ''. */
export const methodOf = (call: AnyNode | undefined): string =>
  (call?.type === 'CallExpression' &&
    call.callee.type === 'MemberExpression' &&
    keyOf(call.callee)) ||
  '';

export class Tree {
  /** Each node comes before the nodes inside it. */
  readonly nodes: AnyNode[] = [];
  /** The uses of names that the code does not declare. */
  readonly free = new Set<Identifier>();
  readonly #places = new Map<AnyNode, [parent: AnyNode | undefined, role: string]>();
  /** The declaration of each name, by scope. The top level has no node. */
  readonly #scopes = new Map<AnyNode | undefined, Map<string, AnyNode>>();

  /** `imports` are the declarations that were taken out of the code. */
  constructor(
    readonly code: string,
    readonly statements: TopStatement[],
    private readonly imports: TopStatement[] = [],
  ) {
    for (const statement of statements) this.#add(statement);
    for (const node of [...imports, ...this.nodes]) this.#declareFor(node);
    for (const node of this.nodes) {
      if (node.type === 'Identifier' && this.#isVariable(node) && !this.declarationOf(node))
        this.free.add(node);
    }
  }

  parentOf(node: AnyNode): AnyNode | undefined {
    return this.#places.get(node)?.[0];
  }

  /** The key under which the parent has the node, such as `test` or `arguments`. */
  roleOf(node: AnyNode): string | undefined {
    return this.#places.get(node)?.[1];
  }

  textOf(node: AnyNode): string {
    return this.code.slice(tools.startOf(node), tools.endOf(node));
  }

  /** The offset of the first sign after a node, apart from its own parentheses and comments. */
  signAfter(node: AnyNode): number {
    const skipped = /(?:[\s)]|\/\*[^]*?\*\/|\/\/.*)*/y;
    skipped.lastIndex = tools.endOf(node);
    skipped.test(this.code);
    return skipped.lastIndex;
  }

  /** The member expression that reads from this node, if there is one. */
  memberOf(node: AnyNode): MemberExpression | undefined {
    return this.roleOf(node) === 'object' && this.parentOf(node)?.type === 'MemberExpression'
      ? (this.parentOf(node) as MemberExpression)
      : undefined;
  }

  /** The whole of `a.b.c` for the node `a`. Gives the node itself if no member is read from it. */
  pathFrom(node: AnyNode): AnyNode {
    let path = node;
    for (let next; (next = this.memberOf(path));) path = next;
    return path;
  }

  get topLevel(): ReadonlyMap<string, AnyNode> {
    return this.#scopes.get(undefined) ?? new Map();
  }

  declarationOf(use: Identifier): AnyNode | undefined {
    for (let part: AnyNode = use, scope; (scope = this.parentOf(part)); part = scope) {
      const found = this.#scopes.get(scope)?.get(use.name);
      if (found === undefined || this.roleOf(part) === 'discriminant') continue;
      // The default of a parameter does not see what the function's body declares.
      const isParameter =
        'params' in scope && scope.params.flatMap(tools.namesIn).includes(use.name);
      if (this.roleOf(part) !== 'params' || found === scope || isParameter) return found;
    }
    return this.topLevel.get(use.name);
  }

  /** The function that the node is in. Nothing at the top level. */
  functionAround(node: AnyNode): AnyNode | undefined {
    return this.#around(node, FUNCTION);
  }

  /** Whether the node is the assignment that makes an expression the script's result. */
  isResult(node: AnyNode | undefined): boolean {
    return (
      node?.type === 'AssignmentExpression' &&
      node.left.type === 'Identifier' &&
      node.left.name === RESULT
    );
  }

  /** Whether the node is assigned to, counted up or down, or deleted. */
  isChanged(node: AnyNode): boolean {
    const parent = this.parentOf(node);
    switch (parent?.type) {
      case 'AssignmentExpression':
      case 'AssignmentPattern':
      case 'ForInStatement':
      case 'ForOfStatement':
        return this.roleOf(node) === 'left';
      case 'UnaryExpression':
        return parent.operator === 'delete';
      case 'Property':
        return this.roleOf(node) === 'value' && this.parentOf(parent)?.type === 'ObjectPattern';
      default:
        return /^(?:UpdateExpression|ArrayPattern|RestElement)$/.test(parent?.type ?? '');
    }
  }

  /** Whether the code may use or change globals other than by reading its free names. */
  get isOpen(): boolean {
    return (
      this.imports.length > 0 ||
      this.nodes.some(({ type }) => OPENING_NODES.test(type)) ||
      [...this.free].some((use) => OPENING_NAMES.test(use.name) || this.isChanged(use))
    );
  }

  /** Whether a result is written as `a?.b`, `a && b` or `undefined`. */
  get expectsUndefined(): boolean {
    return this.nodes.some((node) => {
      const isOptional =
        node.type === 'ChainExpression' ||
        (node.type === 'LogicalExpression' && node.operator === '&&') ||
        (node.type === 'Identifier' && node.name === 'undefined');
      if (!isOptional) return false;
      let part: AnyNode = node;
      for (let outer; (outer = this.parentOf(part)) && this.roleOf(part) !== 'test'; part = outer) {
        if (this.isResult(outer) || outer.type === 'ReturnStatement') return true;
        if (!/^(?:Logical|Conditional)Expression$/.test(outer.type)) break;
      }
      return false;
    });
  }

  #add(statement: AnyNode): void {
    const ahead: [AnyNode, AnyNode | undefined, string][] = [[statement, undefined, 'body']];
    for (let next; (next = ahead.pop());) {
      const [node, parent, role] = next;
      this.nodes.push(node);
      this.#places.set(node, [parent, role]);
      for (const [key, part] of Object.entries(node).reverse()) {
        for (const child of Array.isArray(part) ? part.toReversed() : [part])
          if (isNode(child)) ahead.push([child, node, key]);
      }
    }
  }

  #isVariable(node: Identifier): boolean {
    const parent = this.parentOf(node);
    const role = this.roleOf(node) ?? '';
    if (role === 'property' || role === 'key')
      return parent !== undefined && 'computed' in parent && parent.computed;
    return (
      !/^(?:label|meta|imported|exported)$/.test(role) &&
      node.name !== RESULT &&
      node.name !== 'arguments'
    );
  }

  #around(node: AnyNode, kinds: RegExp): AnyNode | undefined {
    let scope = this.parentOf(node);
    while (scope && !kinds.test(scope.type)) scope = this.parentOf(scope);
    return scope;
  }

  #isStrict(node: AnyNode | undefined): boolean {
    const body = node?.type === 'BlockStatement' ? node.body : node ? [] : this.statements;
    if (body.some((one) => 'directive' in one && one.directive === 'use strict')) return true;
    return node !== undefined && (node.type === 'ClassBody' || this.#isStrict(this.parentOf(node)));
  }

  #declare(scope: AnyNode | undefined, names: string[], declaration: AnyNode): void {
    const declared = this.#scopes.get(scope) ?? new Map<string, AnyNode>();
    for (const name of names) declared.set(name, declaration);
    this.#scopes.set(scope, declared);
  }

  #declareFor(node: AnyNode): void {
    const { namesIn } = tools;
    if ('params' in node) this.#declare(node, node.params.flatMap(namesIn), node);
    switch (node.type) {
      case 'VariableDeclaration': {
        const scope = this.#around(node, node.kind === 'var' ? FUNCTION : BLOCK);
        for (const one of node.declarations) this.#declare(scope, namesIn(one.id), one);
        return;
      }
      // In sloppy mode, a function is also known outside the block that declares it.
      case 'FunctionDeclaration':
        return this.#declare(
          this.#around(node, this.#isStrict(node) ? BLOCK : FUNCTION),
          namesIn(node.id),
          node,
        );
      case 'ClassDeclaration':
        return this.#declare(this.#around(node, BLOCK), namesIn(node.id), node);
      case 'FunctionExpression':
      case 'ClassExpression':
        return this.#declare(node, namesIn(node.id ?? null), node);
      case 'CatchClause':
        return this.#declare(node, namesIn(node.param ?? null), node);
      case 'ImportDeclaration':
        for (const { local } of node.specifiers) this.#declare(undefined, [local.name], node);
    }
  }
}
