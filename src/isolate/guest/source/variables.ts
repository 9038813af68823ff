// In a session, turns a script's top-level declarations into assignments to globals. Later scripts
// can then use the names and declare them again, and every function sees the latest value.

import type { AnyNode, Pattern, VariableDeclaration } from 'acorn';

import { endOf, startOf, type TopStatement, walk } from './parse.ts';
import type { Blank, Insertion } from './text.ts';

/** What a declared function is called in the compiled code, so that its own name means the global. */
export const HOISTED = '$runsdk_hoisted_';

/** The names that a script declares at its top level. */
export interface Declared {
  /** By `let`, `const` or `class`, so that they have no value until their declaration runs. */
  lexical: string[];
  vars: string[];
  /** The `var`s that have a declaration without a value, and so start as undefined. */
  blankVars: string[];
  functions: string[];
  imports: string[];
  /** The script's first statements include 'use strict'. */
  strict: boolean;
}

export interface Rewrite {
  declared: Declared;
  blanks: Blank[];
  insertions: Insertion[];
}

export function namesIn(pattern: Pattern | null): string[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern.name];
    case 'ObjectPattern':
      return pattern.properties.flatMap((one) =>
        namesIn(one.type === 'Property' ? one.value : one),
      );
    case 'ArrayPattern':
      return pattern.elements.flatMap(namesIn);
    case 'RestElement':
      return namesIn(pattern.argument);
    case 'AssignmentPattern':
      return namesIn(pattern.left);
    default:
      return [];
  }
}

/** Only a statement can hold a `var` of the same function, so expressions need no visit. */
const HOLDS_STATEMENTS = /^(?!Expression|Return|Throw)\w+Statement$|^SwitchCase$|^CatchClause$/;

class Rewriter implements Rewrite {
  declared: Declared = {
    lexical: [],
    vars: [],
    blankVars: [],
    functions: [],
    imports: [],
    strict: false,
  };
  blanks: Blank[] = [];
  insertions: Insertion[] = [];

  constructor(private readonly code: string) {}

  take(statement: AnyNode): void {
    switch (statement.type) {
      case 'ExportNamedDeclaration':
      case 'ExportDefaultDeclaration':
        if (statement.declaration) this.take(statement.declaration);
        return;
      case 'ImportDeclaration':
        for (const { local } of statement.specifiers) this.declared.imports.push(local.name);
        return;
      case 'FunctionDeclaration':
        if (!statement.id) return;
        this.declared.functions.push(statement.id.name);
        this.insertions.push([startOf(statement.id), HOISTED]);
        return;
      case 'ClassDeclaration':
        if (!statement.id) return;
        this.declared.lexical.push(statement.id.name);
        this.insertions.push(
          [startOf(statement), `${statement.id.name} = `],
          [endOf(statement), ';'],
        );
        return;
      case 'VariableDeclaration':
        if (!statement.kind.includes('using')) this.assignInstead(statement, 'statement');
        return;
      case 'ExpressionStatement':
        this.declared.strict ||= statement.directive === 'use strict';
        return;
      default:
        this.takeInnerVars(statement);
    }
  }

  private takeInnerVars(statement: AnyNode): void {
    const places = new Map<unknown, 'init' | 'each'>();
    walk([statement], (node) => {
      if (node.type === 'ForStatement') places.set(node.init, 'init');
      if (node.type === 'ForInStatement' || node.type === 'ForOfStatement')
        places.set(node.left, 'each');
      if (node.type === 'VariableDeclaration' && node.kind === 'var')
        this.assignInstead(node, places.get(node) ?? 'statement');
      return HOLDS_STATEMENTS.test(node.type);
    });
  }

  /** `const { a } = b, c = 1` becomes `0, { a } = b, c = 1;`, which keeps every column. */
  private assignInstead(node: VariableDeclaration, place: 'statement' | 'init' | 'each'): void {
    const { kind, declarations } = node;
    this.blanks.push([startOf(node), startOf(node) + kind.length, place === 'each' ? ' ' : '0,']);
    for (const { id, init } of declarations) {
      for (const name of namesIn(id)) {
        (kind === 'var' ? this.declared.vars : this.declared.lexical).push(name);
        if (init || place === 'each') continue;
        if (kind === 'var') this.declared.blankVars.push(name);
        else this.insertions.push([endOf(id), ' = void 0']);
      }
    }
    if (place === 'statement' && this.code[endOf(node) - 1] !== ';')
      this.insertions.push([endOf(node), ';']);
  }
}

/** Leaves alone the code that lies within one of `removed`, except for imports. */
export function rewriteDeclarations(
  code: string,
  statements: TopStatement[],
  removed: readonly Blank[],
): Rewrite {
  const rewriter = new Rewriter(code);
  const ends = new Map(removed.map(([start, end]) => [start, end]));
  for (const statement of statements) {
    const isRemoved = ends.get(startOf(statement)) === endOf(statement);
    if (!isRemoved || statement.type === 'ImportDeclaration') rewriter.take(statement);
  }
  return rewriter;
}
