// Reads a JSON Schema as a list of alternatives, as hostfns/schema_shapes.h does for the host.
// Whatever is malformed, out of reach or too large allows any value.

/** One schema object. Its references and combinations have been followed. */
export type Part = Record<string, unknown>;
/** A value fits a form if it fits all of its parts. It fits a schema if it fits any of its forms. */
export type Form = Part[];

const MAX_FORMS = 64;
const MAX_DEPTH = 32;
const ANYTHING: Form[] = [[{ additionalProperties: true }]];
/** With one of these, an object may have keys that its `properties` do not list. */
const CONDITIONAL = ['patternProperties', 'if', 'dependentSchemas', 'dependencies'];

export const isPart = (value: unknown): value is Part =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function follow(root: unknown, reference: string): unknown {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  let found = root;
  for (const step of reference.split('/').slice(1)) {
    const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
    found = Object.hasOwn(Object(found) as object, key) ? (found as Part)[key] : undefined;
  }
  return found;
}

function both(first: Form[], second: Form[]): Form[] {
  if (first.length * second.length > MAX_FORMS) return ANYTHING;
  return first.flatMap((a) => second.map((b) => [...new Set([...a, ...b])]));
}

export class Schemas {
  readonly #roots: unknown[];
  readonly #forms = new Map<Part, Form[]>();

  /** A reference is looked up in each of the roots in turn. */
  constructor(...roots: unknown[]) {
    this.#roots = roots;
  }

  formsOf(schema: unknown, depth = 0): Form[] {
    if (!isPart(schema)) return [[]];
    if (depth > MAX_DEPTH) return ANYTHING;
    const known = this.#forms.get(schema);
    if (known !== undefined) return known;
    // A schema that is made of itself finds this first entry.
    this.#forms.set(schema, ANYTHING);
    const inner = (one: unknown): Form[] => this.formsOf(one, depth + 1);
    let forms = listOf(schema.allOf)
      .map(inner)
      .reduce(both, [[schema]]);
    const reference = schema.$ref;
    if (typeof reference === 'string') {
      const target = this.#roots.map((root) => follow(root, reference)).find(isPart);
      forms = both(forms, target === undefined ? ANYTHING : inner(target));
    }
    for (const choices of [listOf(schema.anyOf), listOf(schema.oneOf)]) {
      if (choices.length > 0) forms = both(forms, choices.flatMap(inner));
    }
    this.#forms.set(schema, forms);
    return forms;
  }

  ofMember(form: Form, key: string): Form[] {
    return this.#below(form, ({ properties, additionalProperties, patternProperties }) => {
      if (isPart(properties) && Object.hasOwn(properties, key)) return properties[key];
      return patternProperties === undefined ? additionalProperties : undefined;
    });
  }

  /** Without a position, it gives what is known of every element. */
  ofElement(form: Form, position?: number): Form[] {
    return this.#below(form, ({ prefixItems, items }) => {
      // Before `prefixItems`, `items` was the list.
      const first = listOf(prefixItems ?? items);
      if (first.length === 0) return items;
      return position === undefined ? undefined : first[position];
    });
  }

  #below(form: Form, select: (part: Part) => unknown): Form[] {
    return form.map((part) => this.formsOf(select(part))).reduce(both, [[]]);
  }
}

/** The names of JSON Schema and of "x-runsdk" for the form's types. Nothing if it allows any. */
export function typesOf(form: Form): string[] | undefined {
  const special = form.find((part) => typeof part['x-runsdk'] === 'string');
  if (special !== undefined) return [special['x-runsdk'] as string];
  const named = form.find(({ type }) => type !== undefined);
  if (named !== undefined) return [named.type].flat().map(String);
  if (form.some((part) => isPart(part.properties))) return ['object'];
  return choicesOf(form)?.map((one) => {
    if (one === null) return 'null';
    return Array.isArray(one) ? 'array' : typeof one;
  });
}

/** The only values that the form allows. Nothing if it does not list them. */
export function choicesOf(form: Form): unknown[] | undefined {
  const part = form.find((one) => 'const' in one || listOf(one.enum).length > 0);
  return part && ('const' in part ? [part.const] : listOf(part.enum));
}

export const requiredOf = (form: Form): string[] => [
  ...new Set(
    form.flatMap((part) => listOf(part.required)).filter((key) => typeof key === 'string'),
  ),
];

export function keysOf(form: Form): string[] {
  const listed = form.flatMap(({ properties }) =>
    isPart(properties) ? Object.keys(properties) : [],
  );
  return [...new Set([...listed, ...requiredOf(form)])];
}

/** Whether the form expressly allows keys that it does not list. */
export function allowsOtherKeys(form: Form): boolean {
  return form.some(
    (part) =>
      (part.additionalProperties ?? part.unevaluatedProperties ?? false) !== false ||
      CONDITIONAL.some((keyword) => keyword in part),
  );
}

/** Whether the form expressly forbids keys that it does not list. */
export function forbidsOtherKeys(form: Form): boolean {
  const forbids = (part: Part): boolean =>
    (part.additionalProperties ?? part.unevaluatedProperties) === false;
  return form.some(forbids) && !allowsOtherKeys(form);
}
