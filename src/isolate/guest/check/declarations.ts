// Declares a script's globals to TypeScript, and remembers what each declared type stands for.
// Only what the script mentions is declared, so the work does not grow with the application.
//
// These are not the declarations that a model reads. Here a type has a name by which it is found
// again, and what is unknown is `any`.

import type { Described, Job } from './job.ts';
import {
  choicesOf,
  forbidsOtherKeys,
  type Form,
  isPart,
  keysOf,
  listOf,
  type Part,
  Schemas,
  typesOf,
} from './schema.ts';

export type Declared =
  | { kind: 'namespace'; path: string; keys: string[] }
  | { kind: 'function'; path: string; described: Described | undefined }
  | { kind: 'result'; keys: string[]; isClosed: boolean }
  // The type was read from a value of the session, which may have changed since.
  | { kind: 'sample'; isArray: boolean };

/** Past this many named types, the rest are `any`. */
const MAX_TYPES = 2000;
const BODY_READERS = ['json', 'text', 'arrayBuffer', 'bytes', 'blob', 'formData'];
const RESPONSE = `{ ${BODY_READERS.map((name) => `${name}(): Promise<any>;`).join(' ')} }`;
const PLAIN_TYPES = new Map([
  ['string', 'string'],
  ['number', 'number'],
  ['integer', 'number'],
  ['boolean', 'boolean'],
  ['Date', 'Date'],
]);

const scriptName = (name: string): string => name.replaceAll('-', '_');
const isNothing = (type: string): boolean => type === 'null' || type === 'undefined';

export class Declarations {
  readonly byName = new Map<string, Declared>();
  readonly #lines: string[] = [];
  readonly #globals: string[] = [];
  #count = 0;
  readonly #words: ReadonlySet<string>;
  readonly #described = new Map<unknown, Described>();
  readonly #members = new Map<unknown, string>();
  readonly #partNumbers = new Map<Part, number>();
  readonly #forms = new Map<string, string>();
  /** Named types wait here to be written, since they may refer to each other without end. */
  readonly #unwritten: (() => string)[] = [];

  constructor(job: Job, words: ReadonlySet<string>) {
    this.#words = words;
    for (const described of job.described) {
      const member = described.name
        .split('.')
        .reduce<unknown>(
          (space, step) => (space as Part)[step] ?? (space as Part)[scriptName(step)],
          job.functions,
        );
      this.#described.set(member, described);
    }
    for (const name of words) {
      if (Object.hasOwn(job.functions, name))
        this.addGlobal(name, this.#ofMember(job.functions[name], name));
    }
  }

  finish(): string {
    for (const write of this.#unwritten) this.#lines.push(write());
    this.#lines.push(`declare const globalThis: { ${this.#globals.join('; ')} };`);
    return this.#lines.join('\n');
  }

  addGlobal(name: string, type: string): void {
    this.#lines.push(`declare const ${name}: ${type};`);
    this.#globals.push(memberText(name, type));
  }

  /** The private member keeps TypeScript from taking another type of the same shape for this one. */
  addClass(declared: Declared, members: () => string[], base = ''): string {
    const name = this.#newName(declared);
    const heading = `declare class ${name}${base && ` extends ${base}`}`;
    this.#unwritten.push(() => `${heading} { private ${name}; ${members().join('; ')} }`);
    return name;
  }

  #newName(declared?: Declared): string {
    const name = `$runsdk_type${this.#count++}`;
    if (declared !== undefined) this.byName.set(name, declared);
    return name;
  }

  #ofMember(member: unknown, path: string): string {
    const type =
      this.#members.get(member) ??
      (isPart(member) ? this.#ofNamespace(member, path) : this.#ofFunction(member, path));
    this.#members.set(member, type);
    return type;
  }

  #ofNamespace(space: Part, path: string): string {
    const keys = Object.getOwnPropertyNames(space);
    const textOf = (key: string): string =>
      memberText(key, this.#ofMember(space[key], `${path}.${key}`));
    return this.addClass({ kind: 'namespace', path, keys }, () =>
      keys.filter((key) => this.#words.has(key)).map(textOf),
    );
  }

  #ofFunction(member: unknown, path: string): string {
    const described = this.#described.get(member);
    const name = this.#newName({ kind: 'function', path, described });
    const whole = described?.result;
    const iterates = isPart(whole) && whole['x-runsdk'] === 'AsyncIterable';
    const schema = iterates ? whole.items : whole;
    const schemas = new Schemas(schema);
    let result = described?.isFetch ? RESPONSE : this.#ofForms(schemas.formsOf(schema), schemas);
    if (iterates) result = `Promise<AsyncGenerator<${result}>> & AsyncIterable<${result}>`;
    else if (described?.synchronous === false) result = `Promise<${result}>`;
    this.#lines.push(`interface ${name} { ${name}: 0; (...args: any[]): ${result} }`);
    return name;
  }

  #ofForms(forms: Form[], schemas: Schemas): string {
    const types = forms.flatMap((form) =>
      (typesOf(form) ?? ['any'])
        .filter((type) => !isNothing(type))
        .map((type) => this.#ofForm(form, type, schemas)),
    );
    return types.length === 0 ? 'void' : [...new Set(types)].join(' | ');
  }

  #ofForm(form: Form, type: string, schemas: Schemas): string {
    // The constants of a union's branches let TypeScript tell which branch a script has tested for.
    const choices = type === 'string' || type === 'boolean' ? choicesOf(form) : undefined;
    if (choices?.length === 1 && typeof choices[0] === type) return JSON.stringify(choices[0]);
    if (type !== 'object' && type !== 'array') return PLAIN_TYPES.get(type) ?? 'any';
    const key = `${type} ${form.map((part) => this.#numberOf(part)).join()}`;
    if (!this.#forms.has(key) && this.#count < MAX_TYPES) {
      const name = type === 'array' ? this.#ofArray(form, schemas) : this.#ofObject(form, schemas);
      this.#forms.set(key, name);
    }
    return this.#forms.get(key) ?? 'any';
  }

  #numberOf(part: Part): number {
    if (!this.#partNumbers.has(part)) this.#partNumbers.set(part, this.#partNumbers.size);
    return this.#partNumbers.get(part) as number;
  }

  /** A value that is always null is seldom what its schema meant, so it counts as any value. */
  #ofPart(forms: Form[], schemas: Schemas): string {
    const type = this.#ofForms(forms, schemas);
    return type === 'void' ? 'any' : type;
  }

  #ofArray(form: Form, schemas: Schemas): string {
    const name = this.#newName();
    const at = (position?: number): string =>
      `(${this.#ofPart(schemas.ofElement(form, position), schemas)})`;
    const first = listOf(form.map((part) => part.prefixItems ?? part.items).find(Array.isArray));
    this.#unwritten.push(() =>
      first.length === 0
        ? `type ${name} = ${at()}[];`
        : `type ${name} = [${first.map((_, position) => at(position)).join()}, ...any[]];`,
    );
    return name;
  }

  #ofObject(form: Form, schemas: Schemas): string {
    const keys = keysOf(form);
    const typeOf = (key: string): string => this.#ofPart(schemas.ofMember(form, key), schemas);
    const isClosed = forbidsOtherKeys(form);
    return this.addClass({ kind: 'result', keys, isClosed }, () =>
      keys.length === 0 && !isClosed
        ? [`[key: string]: ${typeOf('')}`]
        : keys.map((key) => memberText(key, this.#words.has(key) ? typeOf(key) : 'any')),
    );
  }
}

/** In a class, only the computed form of the key "constructor" declares a property. */
export const memberText = (key: string, type: string): string =>
  `[${JSON.stringify(key)}]: ${type}`;
