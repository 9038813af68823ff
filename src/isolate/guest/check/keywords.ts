// Tells whether a call gives its arguments by name. hostfns/keywords.h has the rules.

import { isPart, listOf, type Part } from './schema.ts';

export class Keywords {
  readonly #rules: Part[];
  readonly #schemas: unknown[];

  /** `list` is the schema of the function's arguments. */
  constructor(
    list: Part,
    private readonly names: readonly string[],
  ) {
    this.#rules = listOf(list['x-runsdk-keywords']).filter(isPart);
    this.#schemas = listOf(list.prefixItems);
  }

  /** Whether the parameter at this position can be given by name. */
  mayStartAt(at: number): boolean {
    return at < this.#rules.length && this.#rules[at]?.kind !== 'position';
  }

  isName(key: string): boolean {
    return this.names.includes(key) && this.mayStartAt(this.names.indexOf(key));
  }

  /** Whether the declaration has the object of the keyword-only parameters at this position. */
  areDeclaredAt(at: number): boolean {
    return at === this.#rules.findIndex(({ kind }) => kind === 'keyword');
  }

  /** Whether a last argument at this position, with exactly these keys, names the arguments. */
  areNamedBy(keys: string[], at: number): boolean {
    const objects = this.#rules[at]?.objects;
    if (this.areDeclaredAt(at)) return true;
    if (keys.length === 0) return objects === false;
    if (!keys.some((key) => this.isName(key))) return false;
    if (objects === false || this.#rules.slice(at + 1).some(({ required }) => required === true))
      return true;
    if (!keys.every((key) => this.isName(key))) return false;
    if (objects === true) return keys.length > 1 && keys.includes(this.names[at] as string);
    return keys.some((key) => !listOf(objects).includes(key));
  }

  /** The schema of an object that names the arguments from this position on. */
  schemaFrom(at: number): Part {
    const names = this.names.slice(at);
    const properties = names.map((name, i): [string, unknown] => {
      // Each parameter's references start at its own schema, which is now a property.
      const text = JSON.stringify(this.#schemas[at + i] ?? {});
      return [name, JSON.parse(text.replaceAll('"$ref":"#', `"$ref":"#/properties/${name}`))];
    });
    return {
      type: 'object',
      properties: Object.fromEntries(properties),
      required: names.filter((_, i) => this.#rules[at + i]?.required === true),
    };
  }
}
