// Finds the keys of a value that its JSON Schema does not list. In a run the core does this, by the
// same rules: see src/hostfns/argument_keys.h. This is for calls that are made without the core.

/** The keywords that matter here. */
interface Part {
  $ref?: string;
  allOf?: unknown[];
  anyOf?: unknown[];
  oneOf?: unknown[];
  if?: unknown;
  then?: unknown;
  else?: unknown;
  dependentSchemas?: object;
  dependencies?: object;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  properties?: Record<string, unknown>;
  required?: string[];
  additionalProperties?: unknown;
  unevaluatedProperties?: unknown;
  patternProperties?: unknown;
  prefixItems?: unknown[];
  items?: unknown;
  'x-runsdk-keys'?: true | string[];
}

/** Parts that a value must all fit. A schema with unions has several forms. */
type Form = Part[];

export interface UnlistedKey {
  owner: Record<string, unknown>;
  /** From the whole value to the key. */
  path: string[];
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';

const product = (choices: Form[][]): Form[] =>
  choices.reduce((all, next) => all.flatMap((a) => next.map((b) => [...a, ...b])), [[]]);

function schemaOfMember(part: Part, key: string): unknown {
  if (Object.hasOwn(part.properties ?? {}, key)) return part.properties?.[key];
  return part.additionalProperties || part.unevaluatedProperties;
}

function schemaOfElement({ prefixItems, items }: Part, at: number): unknown {
  return prefixItems?.[at] ?? (Array.isArray(items) ? items[at] : items);
}

class Walk {
  readonly found: UnlistedKey[] = [];
  readonly #inside = new Set<unknown>();

  constructor(private readonly root: object) {}

  formsOf(schema: unknown, outer: unknown[] = []): Form[] {
    if (!isObject(schema) || outer.includes(schema)) return [[]];
    const { $ref, allOf = [], anyOf, oneOf } = schema as Part;
    const inner = (one: unknown): Form[] =>
      one === false ? [] : this.formsOf(one, [...outer, schema]);
    const all = $ref === undefined ? allOf : [...allOf, this.#resolve($ref)];
    const unions = [anyOf, oneOf].filter((union) => union !== undefined);
    return product([[[schema]], ...all.map(inner), ...unions.map((union) => union.flatMap(inner))]);
  }

  visit(value: unknown, declared: Form[], path: string[]): void {
    if ((!Array.isArray(value) && !isObject(value)) || this.#inside.has(value)) return;
    const kind = Array.isArray(value) ? 'array' : 'object';
    const forms = declared.filter((form) => form.every(({ type = kind }) => type.includes(kind)));
    if (forms.length === 0 || forms.flat().some((part) => part['x-runsdk-keys'] === true)) return;
    this.#inside.add(value);
    if (Array.isArray(value)) {
      value.forEach((element, at) => {
        const below = this.#below(forms, (part) => schemaOfElement(part, at));
        this.visit(element, below, [...path, String(at)]);
      });
    } else {
      this.#visitMembers(value, forms, path);
    }
    this.#inside.delete(value);
  }

  #visitMembers(owner: Record<string, unknown>, forms: Form[], path: string[]): void {
    const misfits = forms.map((form) => this.#misfit(owner, form));
    const best = forms.filter((_, i) => misfits[i] === Math.min(...misfits));
    for (const [key, member] of Object.entries(owner)) {
      if (member === undefined) continue;
      const taking = best.filter(
        (form) =>
          form.every((part) => !part.properties) || form.some((part) => this.#knows(part, key)),
      );
      if (taking.length === 0) this.found.push({ owner, path: [...path, key] });
      this.visit(
        member,
        this.#below(taking, (part) => schemaOfMember(part, key)),
        [...path, key],
      );
    }
  }

  /** A wrong constant counts for more than any number of missing keys. */
  #misfit(owner: Record<string, unknown>, form: Form): number {
    const isWrong = ([key, member]: [string, unknown]): boolean =>
      member !== undefined &&
      this.#below([form], (part) => schemaOfMember(part, key)).every((below) =>
        below.some(
          (part) => ('const' in part ? [part.const] : part.enum)?.includes(member) === false,
        ),
      );
    const lacking = form
      .flatMap(({ required = [] }) => required)
      .filter((key) => owner[key] === undefined);
    return Object.entries(owner).filter(isWrong).length + lacking.length / (lacking.length + 1);
  }

  #knows(part: Part, key: string): boolean {
    const tables = { ...part.dependentSchemas, ...part.dependencies };
    const conditional = [part.if, part.then, part.else, ...Object.values<unknown>(tables)];
    return (
      Boolean(schemaOfMember(part, key) || part.patternProperties) ||
      [part.required, part['x-runsdk-keys']].flat().includes(key) ||
      conditional.flatMap((one) => this.formsOf(one).flat()).some((one) => this.#knows(one, key))
    );
  }

  #below(forms: Form[], select: (part: Part) => unknown): Form[] {
    return forms.flatMap((form) => product(form.map((part) => this.formsOf(select(part)))));
  }

  /** What cannot be found allows every key. */
  #resolve(ref: string): unknown {
    const [start, ...steps] = decodeURIComponent(ref).split('/');
    let target: unknown = start === '#' ? this.root : undefined;
    for (const step of steps)
      target = Reflect.get(Object(target), step.replaceAll('~1', '/').replaceAll('~0', '~'));
    return target ?? { additionalProperties: true };
  }
}

export function unlistedKeys(value: unknown, schema: object): UnlistedKey[] {
  const walk = new Walk(schema);
  walk.visit(value, walk.formsOf(schema), []);
  return walk.found;
}
