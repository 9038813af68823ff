// Tells which names and properties will not be there when the script runs.

import ts from 'typescript';

import { slipOf } from './spelling.ts';
import { isStandard, type Subject } from './subject.ts';
import { changeOf, isAccess, keyOf, nameOf, pathOf } from './syntax.ts';

/** What a value has in place of a property that it lacks. */
export interface Lack {
  /** What the value is. A `copy` has the keys of a result, and others that the script gave it. */
  kind:
    'namespace' | 'function' | 'result' | 'sample' | 'copy' | 'promise' | 'built-in' | 'nothing';
  /** For a namespace or a function its name, and for a built-in a phrase such as "an array". */
  title: string;
  keys: string[];
  /** No run can give the value this property. */
  isCertain: boolean;
}

/** The checker runs in the sandbox, so its own globals and prototypes are those of a script. */
export const BUILT_INS = [globalThis, Object.getPrototypeOf(globalThis) as object].flatMap((one) =>
  Object.getOwnPropertyNames(one),
);

const STANDARD_OWNERS = /^(?:Math|JSON|Object|Array|Number|String|Date|Promise)$/;

export class Absence {
  readonly #subject: Subject;
  /** The globals that the application and the session add. */
  readonly given: ReadonlySet<string>;
  readonly #isStrict: boolean;

  constructor(subject: Subject) {
    this.#subject = subject;
    const { job, body } = subject;
    this.given = new Set(['input', ...job.globals, ...job.variables.map(([name]) => name)]);
    const first = body.statements[0]?.getText() ?? '';
    this.#isStrict = job.imports.length > 0 || /^(['"])use strict\1;?$/.test(first);
  }

  isUndefinedGlobal(name: string): boolean {
    const { job, changes, scopes } = this.#subject;
    if (job.hasUnlistedVariables || changes.setsAnyGlobal || changes.globals.has(name))
      return false;
    if (name in globalThis || this.given.has(name) || Object.hasOwn(job.functions, name))
      return false;
    // In sloppy mode, `name = 1` makes a global.
    const isSet = (use: ts.Node): boolean => changeOf(use) === 'set';
    return this.#isStrict || scopes.globals.get(name)?.uses.some(isSet) !== true;
  }

  /** The name that the node reads, as `name` or as `globalThis.name`, if no such global exists. */
  undefinedNameAt(node: ts.Node): string | undefined {
    const { scopes } = this.#subject;
    const root =
      isAccess(node) && pathOf(node.expression) === 'globalThis' ? node.expression : node;
    if (!ts.isIdentifier(root) || scopes.of(root)?.declarations.length !== 0) return undefined;
    const name = isAccess(node) ? keyOf(node) : nameOf(root);
    return name !== undefined && name !== 'arguments' && this.isUndefinedGlobal(name)
      ? name
      : undefined;
  }

  /** Gives nothing if the value of `owner` may have the property, for all that is known. */
  lackOf(owner: ts.Node, key: string): Lack | undefined {
    const subject = this.#subject;
    if (key in Object.prototype || subject.changes.properties.has(key)) return undefined;
    // The result of an MCP tool may have this besides what its schema lists.
    if (key === '$content') return undefined;
    if (ts.isIdentifier(owner) && STANDARD_OWNERS.test(owner.text))
      return this.#lackInGlobal(owner, key);
    const types = subject.typesAt(owner);
    const lacks: Lack[] = [];
    for (const type of types) {
      const lack = this.#lackIn(type, key, owner);
      if (lack === undefined) return undefined;
      lacks.push(lack);
    }
    const [first] = lacks;
    if (first === undefined || lacks.length === 1) return first;
    const isMixed = lacks.some(({ kind, title }) => kind !== first.kind || title !== first.title);
    return {
      ...(isMixed ? { kind: 'result', title: '' } : first),
      keys: [...new Set(lacks.flatMap(({ keys }) => keys))],
      isCertain: lacks.every(({ isCertain }) => isCertain),
    };
  }

  /** Other code may add to a global such as `Math`, so what it lacks is never certain. */
  #lackInGlobal(owner: ts.Identifier, key: string): Lack | undefined {
    const { job, scopes, usesUnseenCode } = this.#subject;
    const name = owner.text;
    const isOther = this.given.has(name) || Object.hasOwn(job.functions, name);
    if (isOther || usesUnseenCode || scopes.of(owner)?.declarations.length !== 0) return undefined;
    const global = Reflect.get(globalThis, name) as object;
    if (key in global) return undefined;
    return {
      kind: 'built-in',
      title: '',
      keys: Object.getOwnPropertyNames(global),
      isCertain: false,
    };
  }

  #lackIn(type: ts.Type, key: string, owner: ts.Node): Lack | undefined {
    const subject = this.#subject;
    const { changes } = subject;
    const mayGain = changes.setsAnyProperty || subject.usesUnseenCode;
    const unless = (lack: Lack): Lack | undefined => (lack.keys.includes(key) ? undefined : lack);
    const builtIn = (kind: Lack['kind'], title: string, sample: object): Lack | undefined => {
      if (key in sample || /^\d+$/.test(key)) return undefined;
      const keys = Object.getOwnPropertyNames(Object.getPrototypeOf(sample));
      return { kind, title, keys, isCertain: kind !== 'built-in' || !mayGain };
    };

    const declared = subject.declaredAs(type);
    if (declared?.kind === 'namespace')
      return unless({
        kind: 'namespace',
        title: declared.path,
        keys: declared.keys,
        isCertain: true,
      });
    if (declared?.kind === 'function') return builtIn('function', declared.path, () => undefined);
    if (isStandard(type, 'Promise')) return builtIn('promise', '', Promise.resolve());
    if (declared?.kind === 'result') {
      const isCertain = declared.isClosed && !mayGain;
      return unless({ kind: 'result', title: '', keys: declared.keys, isCertain });
    }
    if (declared?.kind === 'sample' || this.#isCopy(type)) {
      const keys = type.getProperties().map(({ name }) => name);
      const shown = keys.filter((name) => !/^(?:\$runsdk|__@)/.test(name));
      return unless({
        kind: declared ? 'sample' : 'copy',
        title: declared?.isArray ? 'an array' : '',
        keys: shown,
        isCertain: false,
      });
    }

    const [title, sample] = this.#standardKindOf(type) ?? [];
    if (title === undefined || !subject.isFromResult(owner)) return undefined;
    if (sample === undefined) return { kind: 'nothing', title, keys: [], isCertain: true };
    return builtIn('built-in', title, Object(sample) as object);
  }

  /** Whether the type comes from spreading a declared object. */
  #isCopy(type: ts.Type): boolean {
    const isDeclaredField = ({ declarations }: ts.Symbol): boolean =>
      declarations?.[0]?.kind === ts.SyntaxKind.PropertyDeclaration &&
      this.#subject.offsetOf(declarations[0]) > this.#subject.job.body.length;
    if ((type.flags & ts.TypeFlags.Object) === 0) return false;
    const isAnonymous = ((type as ts.ObjectType).objectFlags & ts.ObjectFlags.Anonymous) !== 0;
    return isAnonymous && type.getProperties().some(isDeclaredField);
  }

  #standardKindOf(type: ts.Type): [title: string, sample: unknown] | undefined {
    if (type.flags & ts.TypeFlags.StringLike) return ['a string', ''];
    if (type.flags & ts.TypeFlags.NumberLike) return ['a number', 0];
    if (type.flags & ts.TypeFlags.BooleanLike) return ['a boolean', true];
    if (type.flags & ts.TypeFlags.Void) return ['nothing', undefined];
    if (isStandard(type, 'Date')) return ['a Date', new Date(0)];
    if (isStandard(type, 'AsyncGenerator')) return ['an AsyncIterable', (async function* () {})()];
    return this.#subject.elementsOf(type) && ['an array', []];
  }

  /** Whether the node's value is sure to be undefined, or reading it is sure to throw. */
  isAbsent(node: ts.Node): boolean {
    if (this.undefinedNameAt(node) !== undefined) return true;
    if (!isAccess(node)) return false;
    const key = keyOf(node);
    const lack = key === undefined ? undefined : this.lackOf(node.expression, key);
    return lack?.isCertain === true || this.isAbsent(node.expression);
  }

  /** The key that the script misspelt, unless the script also uses that key as it is spelt. */
  unusedSlipOf(key: string, { keys }: Lack): string | undefined {
    const meant = slipOf(key, keys);
    return meant === undefined || this.#subject.scopes.words.has(meant) ? undefined : meant;
  }
}
