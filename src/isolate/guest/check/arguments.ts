// Finds the arguments that a host function's own check is sure to refuse. It follows
// hostfns/argument_keys.cc for keys. A value whose type leaves any doubt passes.

import ts from 'typescript';

import { listed, nearest } from '../hints.ts';
import type { Described } from './job.ts';
import { Keywords } from './keywords.ts';
import {
  acceptsKind,
  acceptsLiteral,
  expectationOf,
  type Given,
  type Kind,
  kindOf,
  phraseOf,
} from './kinds.ts';
import {
  allowsOtherKeys,
  choicesOf,
  type Form,
  isPart,
  keysOf,
  listOf,
  requiredOf,
  Schemas,
  typesOf,
} from './schema.ts';
import { longFormOf, relativeOf, slipOf } from './spelling.ts';
import type { Problem, Subject } from './subject.ts';
import { isNullish, keyNamed, quote, withoutParentheses } from './syntax.ts';

const { SyntaxKind } = ts;

/** HostFunction in include/runsdk/function.h describes these keywords. */
const KEYS = 'x-runsdk-keys';
const TAKES = 'x-runsdk-takes';
const MAX_DEPTH = 12;

interface Misfit extends Problem {
  /** The value is not one of a union branch's constants, so the script meant another branch. */
  isOtherBranch?: boolean;
}

/** A member of an object literal. A method or an accessor has no value that can be judged. */
interface Member {
  key: string;
  name: ts.Node;
  value: ts.Expression | undefined;
}

const isUndefined = (node: ts.Node): boolean =>
  isNullish(node) && node.kind !== SyntaxKind.NullKeyword;

const isEmptyObject = (node: ts.Node | undefined): boolean =>
  node !== undefined && ts.isObjectLiteralExpression(node) && node.properties.length === 0;

/** A check that sees the value before its schema does may make anything of it. */
const takesAnything = (form: Form): boolean =>
  form.some((part) => part[KEYS] === true || part[TAKES] === 'anything');

const mayBeLeftOut = (form: Form): boolean =>
  takesAnything(form) ||
  typesOf(form) === undefined ||
  form.some((part) => 'default' in part || part[TAKES] === 'undefined');

function literalOf(node: ts.Expression): Given | undefined {
  if (ts.isStringLiteralLike(node)) return { kind: 'string', literal: node.text };
  if (ts.isNumericLiteral(node)) return { kind: 'number', literal: Number(node.text) };
  if (node.kind === SyntaxKind.NullKeyword) return { kind: 'null', literal: null };
  if (node.kind !== SyntaxKind.TrueKeyword && node.kind !== SyntaxKind.FalseKeyword)
    return undefined;
  return { kind: 'boolean', literal: node.kind === SyntaxKind.TrueKeyword };
}

function kindsOf(subject: Subject, node: ts.Expression): (Kind | undefined)[] {
  // With a spread of `any`, an object literal has the type `any`.
  if (ts.isObjectLiteralExpression(node) && !membersOf(node).some(({ key }) => key === 'toJSON'))
    return ['object'];
  return subject.typesAt(node).map((type) => kindOf(subject, type));
}

function membersOf({ properties }: ts.ObjectLiteralExpression): Member[] {
  return properties.flatMap((one) => {
    const key = keyNamed(one.name);
    if (key === undefined || one.name === undefined) return [];
    const shorthand = ts.isShorthandPropertyAssignment(one) ? one.name : undefined;
    return {
      key,
      name: one.name,
      value: ts.isPropertyAssignment(one) ? one.initializer : shorthand,
    };
  });
}

/** Gives nothing if the value fits one of the forms, and otherwise the misfits of the likeliest. */
function againstBest(forms: Form[], check: (form: Form) => Misfit[]): Misfit[] {
  const weightOf = (misfits: Misfit[]): number =>
    misfits.reduce((sum, { isOtherBranch }) => sum + (isOtherBranch ? 1000 : 1), 0);
  return forms.map(check).sort((a, b) => weightOf(a) - weightOf(b))[0] ?? [];
}

/** A required key that is absent is likelier than an optional one that merely looks alike. */
function keyMeantBy(key: string, absent: string[], required: string[]): string | undefined {
  const needed = absent.filter((one) => required.includes(one));
  const likely = needed.length > 0 ? needed : absent;
  return (
    slipOf(key, [...needed, ...absent]) ??
    relativeOf(key, [...needed, ...absent]) ??
    longFormOf(key, likely) ??
    nearest(key, likely)
  );
}

/** Checks one argument against the schema of its parameter. */
class Argument {
  constructor(
    private readonly subject: Subject,
    private readonly schemas: Schemas,
    private readonly described: Described,
    private readonly isLax: boolean,
  ) {}

  check(written: ts.Expression, forms: Form[], path: string, depth = 0): Misfit[] {
    const { subject } = this;
    if (depth > MAX_DEPTH || forms.length === 0 || forms.some(takesAnything)) return [];
    const node = this.#valueOf(written);
    if (ts.isConditionalExpression(node)) {
      const branches = [node.whenTrue, node.whenFalse].filter((one) => !isNullish(one));
      return branches.flatMap((one) => this.check(one, forms, path, depth + 1));
    }
    const literal = literalOf(node);
    const kinds = literal ? [] : kindsOf(subject, node);
    if (kinds.includes(undefined)) return [];
    const all = literal ? [literal] : kinds.map((kind) => ({ kind }) as Given);
    const [given] = all;
    if (given === undefined) return [];

    const fitting = forms.filter((form) => all.some((one) => acceptsKind(form, one, this.isLax)));
    if (fitting.length === 0) return [this.#wrongKind(written, given, forms, path)];
    if (!fitting.some((form) => acceptsLiteral(form, given, this.isLax)))
      return [wrongChoice(written, given, fitting, path)];
    if (ts.isObjectLiteralExpression(node))
      return againstBest(fitting, (form) => this.#checkObject(node, form, path, depth + 1));
    if (ts.isArrayLiteralExpression(node))
      return againstBest(fitting, (form) => this.#checkArray(node, form, path, depth + 1));
    if (all.length > 1 || given.kind !== 'array') return [];
    return againstBest(fitting, (form) => this.#checkElements(written, form, path));
  }

  /** Follows a variable to its value. Code that has another use of an object could change it. */
  #valueOf(written: ts.Expression): ts.Expression {
    const node = withoutParentheses(written);
    const value = this.subject.valueOf(node);
    if (literalOf(value) !== undefined) return value;
    const { scopes } = this.subject;
    const isOnlyUse = scopes.of(node)?.uses.length === 1 && scopes.fixedValueOf(node) === value;
    return isOnlyUse ? value : node;
  }

  #wrongKind(node: ts.Expression, given: Given, forms: Form[], path: string): Misfit {
    const { kind, literal } = given;
    const fitsAsElement = (form: Form): boolean =>
      typesOf(form)?.includes('array') === true &&
      this.schemas
        .ofElement(form, 0)
        .some(
          (one) => acceptsKind(one, given, this.isLax) && acceptsLiteral(one, given, this.isLax),
        );
    const types = forms.flatMap((form) => typesOf(form) ?? []);
    const isFraction = kind === 'number' && types.includes('integer');
    let advice = '';
    if (kind === 'number' && types.includes('string') && !forms.some(choicesOf))
      advice = `String(${quote(node)})`;
    else if (kind === 'string' && types.includes('Date')) advice = `new Date(${quote(node)})`;
    else if (kind !== 'array' && kind !== 'null' && forms.some(fitsAsElement))
      advice = `[${quote(node)}]`;
    else if (
      kind === 'string' &&
      types.some((one) => /^(?:number|integer)$/.test(one)) &&
      !Number.isNaN(Number(literal ?? 0))
    )
      advice = `Number(${quote(node)})`;
    const problem = `${path} must be ${expectationOf(forms)}, not ${isFraction ? 'a fraction' : phraseOf(kind)}.`;
    return { node, message: advice === '' ? problem : `${problem} Write ${advice}.` };
  }

  #checkObject(
    node: ts.ObjectLiteralExpression,
    form: Form,
    path: string,
    depth: number,
  ): Misfit[] {
    const all = membersOf(node);
    if (all.some(({ key }) => key === '__proto__')) return [];
    const members = all.filter(({ value }) => value === undefined || !isUndefined(value));
    const keys = keysOf(form);
    const required = requiredOf(form);
    const aliases = form.flatMap((part) => listOf(part[KEYS]));
    const takesOthers = !form.some((part) => isPart(part.properties)) || allowsOtherKeys(form);
    const absent = keys.filter((key) => !members.some((one) => one.key === key));
    const spreadEnd = node.properties.findLast(ts.isSpreadAssignment)?.end ?? 0;
    const misfits: Misfit[] = [];
    const suggested = new Set<string | undefined>();

    for (const { key, name, value } of members) {
      if (!keys.includes(key) && !aliases.includes(key) && !takesOthers) {
        if (this.described.dropsKeys) continue;
        const meant = keyMeantBy(key, absent, required);
        const others = keys.length === 0 ? 'It takes none.' : `It takes: ${listed(keys)}.`;
        const advice = meant === undefined ? others : `Did you mean ${meant}?`;
        suggested.add(meant);
        misfits.push({ node: name, message: `${path} has no key ${key}. ${advice}` });
      } else if (value !== undefined && name.pos >= spreadEnd) {
        // An MCP tool takes null for a key that is left out.
        if (isNullish(this.#valueOf(value)) && !required.includes(key)) continue;
        misfits.push(
          ...this.check(value, this.schemas.ofMember(form, key), `${path}.${key}`, depth),
        );
      }
    }

    const hasHiddenKeys =
      all.length < node.properties.length || members.some(({ key }) => aliases.includes(key));
    for (const key of hasHiddenKeys ? [] : required) {
      const forms = this.schemas.ofMember(form, key);
      if (!absent.includes(key) || suggested.has(key) || forms.some(mayBeLeftOut)) continue;
      const slip = slipOf(
        key,
        members.map((one) => one.key).filter((one) => !keys.includes(one)),
      );
      const advice =
        slip === undefined
          ? `Add it, as ${expectationOf(forms)}.`
          : `Write ${key} in place of ${slip}.`;
      misfits.push({ node, message: `${path} needs the key ${key}. ${advice}` });
    }
    return misfits;
  }

  #checkArray(
    { elements }: ts.ArrayLiteralExpression,
    form: Form,
    path: string,
    depth: number,
  ): Misfit[] {
    const spread = elements.findIndex(ts.isSpreadElement);
    return elements
      .slice(0, spread < 0 ? undefined : spread)
      .flatMap((one, at) =>
        this.check(one, this.schemas.ofElement(form, at), `${path}[${at}]`, depth),
      );
  }

  #checkElements(node: ts.Expression, form: Form, path: string): Misfit[] {
    const { subject } = this;
    const forms = this.schemas.ofElement(form);
    const types = subject.typesAt(node).flatMap((type) => subject.elementsOf(type) ?? []);
    const kinds = types.map((type) => kindOf(subject, type));
    const fits = (kind: Kind | undefined): boolean =>
      kind === undefined ||
      forms.some((one) => takesAnything(one) || acceptsKind(one, { kind }, this.isLax));
    if (kinds[0] === undefined || kinds.some(fits)) return [];
    const problem = `each element of ${path} must be ${expectationOf(forms)}, not ${phraseOf(kinds[0])}.`;
    return [{ node, message: `${problem} Convert the elements with map.` }];
  }
}

function wrongChoice(node: ts.Node, { literal }: Given, forms: Form[], path: string): Misfit {
  const names = forms
    .flatMap((form) => choicesOf(form) ?? [])
    .filter((one) => typeof one === 'string');
  const meant =
    typeof literal === 'string' ? (slipOf(literal, names) ?? nearest(literal, names)) : undefined;
  const problem = `${path} must be ${expectationOf(forms)}, not ${JSON.stringify(literal).slice(0, 100)}.`;
  const message =
    meant === undefined ? problem : `${problem} Did you mean ${JSON.stringify(meant)}?`;
  return { node, message, isOtherBranch: names.length === 1 };
}

/** A function whose one object needs no key may be called with nothing. */
function needsValue(form: Form): boolean {
  const types = typesOf(form) ?? [];
  const isEmptyEnough = types.includes('object') && requiredOf(form).length === 0;
  return !mayBeLeftOut(form) && !isEmptyEnough && !types.includes('null');
}

/**
 * Whether the last argument, at the position `at`, gives the arguments by name. Nothing if only the
 * run can tell.
 */
function namesArguments(
  subject: Subject,
  keywords: Keywords,
  written: ts.Expression,
  at: number,
): boolean | undefined {
  const node = withoutParentheses(written);
  const mayBeObject = (kind: Kind | undefined): boolean => kind === undefined || kind === 'object';
  if (!keywords.mayStartAt(at) || literalOf(node) || !kindsOf(subject, node).some(mayBeObject))
    return false;
  if (ts.isObjectLiteralExpression(node)) {
    const all = membersOf(node);
    const keys = all
      .filter(({ key, value }) => keywords.isName(key) || !value || !isUndefined(value))
      .map(({ key }) => key);
    if (all.length === node.properties.length) return keywords.areNamedBy(keys, at);
  }
  if (keywords.areDeclaredAt(at)) return undefined;
  const lacksNames = (type: ts.Type): boolean => {
    const keys = type.getProperties();
    return keys.length > 0 && !keys.some(({ name }) => keywords.isName(name));
  };
  const isOpen = ts.isObjectLiteralExpression(subject.valueOf(node));
  return !isOpen && subject.typesAt(node).every(lacksNames) ? false : undefined;
}

export function checkArguments(subject: Subject, node: ts.Node): Problem[] {
  const { path, described } = subject.hostFunctionOf(node) ?? {};
  if (described === undefined || described.isFetch || !isPart(described.parameters)) return [];
  const { parameters: list, parameterNames } = described;
  const { arguments: written, expression: callee } = node as ts.CallExpression;
  const spread = written.findIndex(ts.isSpreadElement);
  const given = written.slice(0, spread < 0 ? undefined : spread);
  const parameters = listOf(list.prefixItems);
  const required = typeof list.minItems === 'number' ? list.minItems : 0;
  const nameAt = (at: number): string => parameterNames[at] ?? `argument ${at + 1}`;

  const keywords = new Keywords(list, parameterNames);
  const last = given.length - 1;
  const object = spread < 0 ? given[last] : undefined;
  const byName = object !== undefined && namesArguments(subject, keywords, object, last);
  const byPosition = byName === false ? parameters : parameters.slice(0, last);
  if (byName === true) byPosition.push(keywords.schemaFrom(last));
  const pathAt = (at: number): string => (byName === true && at === last ? 'options' : nameAt(at));

  const problems = byPosition.flatMap((schema, at): Problem[] => {
    const schemas = new Schemas(schema, list);
    const forms = schemas.formsOf(schema);
    const argument = given[at];
    if (argument !== undefined && !isUndefined(argument)) {
      if (argument.kind === SyntaxKind.NullKeyword && !forms.every(needsValue)) return [];
      return new Argument(subject, schemas, described, list[TAKES] === 'lax').check(
        argument,
        forms,
        pathAt(at),
      );
    }
    if (at >= required || (spread >= 0 && at >= spread) || !forms.every(needsValue)) return [];
    return [
      {
        node: argument ?? callee,
        message: `${nameAt(at)} is missing. Pass ${expectationOf(forms)}.`,
      },
    ];
  });

  const isValue = (one: ts.Expression): boolean =>
    literalOf(one) !== undefined || kindsOf(subject, one).some((kind) => kind !== undefined);
  const isLimited = Array.isArray(list.prefixItems) && (list.items ?? false) === false;
  const namesNone =
    parameters.length === 0 && 'x-runsdk-keywords' in list && last === 0 && isEmptyObject(object);
  const extra = isLimited && !namesNone ? given.slice(parameters.length).find(isValue) : undefined;
  if (extra !== undefined) {
    const takes =
      parameters.length === 0 ? 'none' : `only ${listed(parameters.map((_, at) => nameAt(at)))}`;
    problems.push({ node: extra, message: `there are too many arguments. It takes ${takes}.` });
  }
  return problems.map((problem) => ({
    node: problem.node,
    message: `${path ?? ''}: ${problem.message}`,
  }));
}
