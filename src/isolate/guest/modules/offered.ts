// The modules that the application offers, which come through a host function.

import { callAndWait, IMPORT_FUNCTION } from '../calls.ts';
import { runtimeError } from '../failure.ts';
import { missingModuleText } from '../hints.ts';
import type { ModuleSource, Position, Setup } from '../host.ts';
import { nodeModule } from '../node/modules.ts';
import { sourcePosition } from '../stack.ts';
import type { Compiled, Loader } from './graph.ts';
import { PackageFiles } from './package-files.ts';

/** Starts a name that can only mean a built-in module. */
const BUILT_IN = '\0';

function joined(specifier: string, importer: string | undefined): string {
  if (!/^\.\.?\//.test(specifier)) return specifier;
  const steps = importer?.split('/').slice(0, -1) ?? [];
  for (const step of specifier.split('/')) {
    // A name that leads above the top keeps its "..", and no module has such a name.
    if (step === '..' && (steps.at(-1) ?? '..') !== '..') steps.pop();
    else if (step !== '.') steps.push(step);
  }
  return steps.join('/');
}

export const importableNames = ({ packages = [], modules }: Setup): string[] => [
  ...packages,
  ...modules,
];

export class Offered implements Loader {
  readonly commonJs = true;
  /** Null for a module that is not there. */
  readonly sources: Map<string, ModuleSource>;

  /** The modules whose own late imports have been loaded. */
  readonly pinned = new Set<string>();

  readonly #files = new PackageFiles();

  constructor(private setup: Setup) {
    this.sources = new Map(setup.sources);
  }

  /** For the next script of a session, whose run may offer modules that were missing. */
  offerTo(setup: Setup): void {
    this.setup = setup;
    for (const [name, source] of this.sources) if (source === null) this.sources.delete(name);
  }

  resolve(specifier: string, importer: string | undefined, at: Position | undefined): string {
    if (importer !== undefined && this.#files.has(importer))
      return this.#resolveInPackage(specifier, importer, at);
    const name = joined(specifier, importer);
    // A package's files are for the package alone.
    if (this.#files.has(name)) return BUILT_IN + name;
    return this.#fileOf(name, at) ?? name;
  }

  #resolveInPackage(specifier: string, importer: string, at: Position | undefined): string {
    const known = this.#files.resolve(specifier, importer);
    if (known !== undefined) return known;
    // A package may work out the name of one of its own subpaths, as moment does for a locale.
    const subpath = joined(specifier, importer).replace(/(?<=.)@[^/]*/, '');
    const found = specifier.startsWith('.') ? this.#fileOf(subpath, at) : undefined;
    return found ?? BUILT_IN + specifier.replace(/\/$/, '');
  }

  /** The file that a name means, if it is the name of a package or of a subpath. */
  #fileOf(name: string, at: Position | undefined): string | undefined {
    const source = this.#sourceOf(name, at);
    const isPackage = typeof source === 'object' && source !== null && 'entry' in source;
    return isPackage ? this.#files.add(source) : undefined;
  }

  load(name: string, at: Position | undefined): string | Compiled {
    const source = this.sources.get(name);
    if (typeof source === 'string') return source;
    if (this.#files.has(name)) return this.#files.compile(name);
    const wanted = name.replace(BUILT_IN, '');
    const hasNode = this.setup.withoutNode !== true;
    const commonJs = hasNode ? nodeModule(wanted) : undefined;
    if (commonJs !== undefined) return { requests: [], commonJs };
    const problem =
      source && 'refused' in source ? source.refused : missingModuleText(wanted, hasNode);
    throw runtimeError('MODULE_NOT_FOUND', problem, sourcePosition(at));
  }

  #sourceOf(name: string, at: Position | undefined): ModuleSource | undefined {
    const index = this.setup.functions.indexOf(IMPORT_FUNCTION);
    if (index >= 0 && !this.sources.has(name) && name.isWellFormed())
      this.sources.set(name, callAndWait(index, JSON.stringify([name]), at) as ModuleSource);
    return this.sources.get(name);
  }
}
