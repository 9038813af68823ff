// Tells the host how a script has changed the session's variables. No value is told.

import { Frame, host } from '../host.ts';
import { stringify } from '../values/primordials.ts';
import { bytesOf, lengthOf, typeOf } from './measure.ts';
import { isHidden, isVariable, peek, variableNames } from './scope.ts';

const MAX_NAME_LENGTH = 200;
/** The most variables in one list of a script's changes. */
const MAX_CHANGES = 1000;
/** Within this, the text stays below the host's limit whatever its characters are. */
const MAX_TEXT_LENGTH = 1_000_000;

const WORD = /[\w$\u00aa-\uffff]+/g;

/** The variables that the host knows of. */
const known = new Set<string>();
/** How the last report differed from `known`. */
let added: string[] = [];
let removed: string[] = [];

/** Call it when a script starts, since the last report of the script before is then final. */
export function acceptChanges(): void {
  for (const name of added) known.add(name);
  for (const name of removed) known.delete(name);
  added = removed = [];
}

class Report {
  partial = false;
  private length = 0;

  constructor(private readonly withBytes: boolean) {}

  list(names: string[], describe: (name: string) => string): string {
    const texts: string[] = [];
    for (const name of names) {
      const fits =
        (this.withBytes || texts.length < MAX_CHANGES) &&
        this.length < MAX_TEXT_LENGTH &&
        name.length <= MAX_NAME_LENGTH;
      if (!fits || !name.isWellFormed()) {
        this.partial = true;
        continue;
      }
      const text = describe(name);
      texts.push(text);
      this.length += text.length;
    }
    return `[${texts.join()}]`;
  }

  variables(names: string[]): string {
    return this.list(names, (name) => {
      const found = peek(name);
      let text = `{"name":${stringify(name)},"type":${stringify(found ? typeOf(found.value) : 'unknown')}`;
      const length = lengthOf(found?.value);
      if (length !== undefined) text += `,"length":${length}`;
      return this.withBytes ? `${text},"bytes":${bytesOf(found?.value)}}` : `${text}}`;
    });
  }
}

function send(describe: () => string): void {
  let text = '{"declared":[],"used":[],"removed":[],"partial":true}';
  try {
    text = describe();
  } catch {
    // The script has broken a built-in, or a variable is an import that has no value yet.
  }
  host.send(Frame.Variables, 0, 0, text);
}

/** Of the older variables, only those that the source names have their types read again. */
export function reportChanges(source: string, declared: () => string[]): void {
  send(() => {
    const names = variableNames();
    added = names.filter((name) => !known.has(name));
    const isAnyGone = names.length - added.length < known.size;
    removed = isAnyGone
      ? [...known.difference(new Set(names))].filter((name) => !isHidden(name))
      : [];
    const fresh = new Set([...added, ...declared().filter(isVariable)]);
    const used = [...new Set(source.match(WORD))].filter(
      (word) => known.has(word) && !fresh.has(word) && isVariable(word),
    );
    const report = new Report(false);
    const lists =
      `"declared":${report.variables([...fresh])},"used":${report.variables(used)},` +
      `"removed":${report.list(removed, stringify)}`;
    return `{${lists},"partial":${report.partial}}`;
  });
}

export function reportAll(): void {
  send(() => {
    const report = new Report(true);
    const all = report.variables(variableNames());
    return `{"declared":${all},"used":[],"removed":[],"partial":${report.partial}}`;
  });
}
