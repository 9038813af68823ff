// What each name in a formula stands for. Several things may have one name, such as a column and a
// built-in that are both called Date. A column is data, so it is never what a call means.

import type { AnyNode, CallExpression, Identifier, NewExpression } from 'acorn';

import { tools } from './lent.ts';
import { keyOf, methodOf, type Tree } from './tree.ts';

export type Meaning = 'column' | 'helper' | 'global' | 'host' | 'sheet' | 'builtIn' | 'unknown';

type Members = Record<string, unknown>;

export interface Names {
  /** All that the formula may use, if it was compiled with them. */
  fields: ReadonlySet<string> | undefined;
  columns: ReadonlySet<string>;
  helpers: ReadonlySet<string>;
  globals: Members;
  functions: Members;
  sheet: Members;
  builtIns: ReadonlySet<string>;
}

const TAKES_CALLBACK =
  /^(?:map|flatMap|filter|some|every|find\w*|forEach|reduce\w*|sort|toSorted|then|catch)$/;
const DATA_PROTOTYPES = [String, Number, Array, Date].map(({ prototype }): object => prototype);

/** What a name means where it is no column. */
export function meaningBesidesColumn(name: string, names: Names): Meaning {
  if (names.helpers.has(name)) return 'helper';
  if (Object.hasOwn(names.globals, name)) return 'global';
  if (Object.hasOwn(names.functions, name)) return 'host';
  if (Object.hasOwn(names.sheet, name)) return 'sheet';
  return names.builtIns.has(name) ? 'builtIn' : 'unknown';
}

export class Meanings {
  constructor(
    readonly tree: Tree,
    readonly names: Names,
  ) {}

  /** Nothing for a node that is no free name. */
  of(node: AnyNode): Meaning | undefined {
    if (node.type !== 'Identifier' || !this.tree.free.has(node)) return undefined;
    const other = meaningBesidesColumn(node.name, this.names);
    if (!this.names.columns.has(node.name) || node.name === 'undefined') return other;
    return other !== 'unknown' && this.#passesOverColumn(node, other) ? other : 'column';
  }

  /** The field that a node reads, as `qty`, `input.qty` and `input["Unit Price"]` do. */
  fieldOf(node: AnyNode): string | undefined {
    const { fields } = this.names;
    if (fields === undefined) return undefined;
    if (node.type === 'Identifier') return this.of(node) === 'column' ? node.name : undefined;
    if (node.type !== 'MemberExpression' || !this.isInput(node.object)) return undefined;
    const key = keyOf(node);
    return key !== undefined && fields.has(key) ? key : undefined;
  }

  isInput(node: AnyNode): boolean {
    return node.type === 'Identifier' && node.name === 'input' && this.of(node) === 'builtIn';
  }

  /** The name of the built-in or spreadsheet function that is called, such as `Math.abs`, or ''. */
  calleeOf({ callee }: CallExpression | NewExpression): string {
    const owner = callee.type === 'MemberExpression' ? callee.object : callee;
    const meaning = this.of(owner);
    if (meaning !== 'builtIn' && meaning !== 'sheet') return '';
    const { name } = owner as Identifier;
    return callee.type === 'MemberExpression' ? `${name}.${keyOf(callee) ?? ''}` : name;
  }

  /** Whether the node is a call of IF that can be evaluated like `?:`. */
  isChoice(node: AnyNode | undefined): boolean {
    return (
      node?.type === 'CallExpression' &&
      this.calleeOf(node) === 'IF' &&
      node.arguments.length === 3 &&
      node.arguments.every(({ type }) => type !== 'SpreadElement')
    );
  }

  /** Whether only a function or a class makes sense in the place of the node. */
  needsFunction(node: AnyNode): boolean {
    const parent = this.tree.parentOf(node);
    const role = this.tree.roleOf(node) ?? '';
    if (parent?.type === 'BinaryExpression')
      return parent.operator === 'instanceof' && role === 'right';
    if (parent?.type !== 'CallExpression' || parent.arguments[0] !== node)
      return /^(?:callee|tag|superClass)$/.test(role);
    return TAKES_CALLBACK.test(methodOf(parent));
  }

  /** The value of a host function's namespace or of a built-in. */
  valueOf(name: string, meaning: Meaning): Members {
    return Object((meaning === 'host' ? this.names.functions : tools.root)[name]) as Members;
  }

  #passesOverColumn(use: Identifier, other: Meaning): boolean {
    if (this.needsFunction(use)) return true;
    const member = this.tree.memberOf(use);
    if (member === undefined) return false;
    const key = keyOf(member);
    if (use.name === 'input') return key !== undefined && this.names.fields?.has(key) === true;
    const isCalled = this.needsFunction(this.tree.pathFrom(member));
    if (key === undefined) return isCalled && other === 'host';
    if (other === 'helper')
      return this.needsFunction(member) && !DATA_PROTOTYPES.some((methods) => key in methods);
    if (other === 'sheet') return false;
    const owner = this.valueOf(use.name, other);
    if (!Object.hasOwn(owner, key)) return false;
    // The constants of built-ins, such as Math.PI, are in capitals.
    return isCalled || (other === 'builtIn' && /^[A-Z]/.test(key));
  }
}
