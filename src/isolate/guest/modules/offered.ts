// The modules that the application offers, which come through a host function.

import { callAndWait, IMPORT_FUNCTION } from '../calls.ts';
import { runtimeError } from '../failure.ts';
import { missingModuleText } from '../hints.ts';
import type { ModuleSource, Position, Setup } from '../host.ts';
import { nodeModule } from '../node/modules.ts';
import { sourcePosition } from '../stack.ts';
import type { Loader, Ready } from './graph.ts';

export class Offered implements Loader {
  readonly commonJs = true;
  /** Null for a module that is not there. */
  readonly sources: Map<string, ModuleSource>;

  /** The modules whose own late imports have been loaded. */
  readonly pinned = new Set<string>();

  constructor(private setup: Setup) {
    this.sources = new Map(setup.sources);
  }

  /** For the next script of a session, whose run may offer modules that were missing. */
  offerTo(setup: Setup): void {
    this.setup = setup;
    for (const [name, source] of this.sources) if (source === null) this.sources.delete(name);
  }

  resolve(specifier: string, importer: string | undefined): string {
    if (!/^\.\.?\//.test(specifier)) return specifier;
    const steps = importer?.split('/').slice(0, -1) ?? [];
    for (const step of specifier.split('/')) {
      // A name that leads above the top keeps its "..", and no module has such a name.
      if (step === '..' && (steps.at(-1) ?? '..') !== '..') steps.pop();
      else if (step !== '.') steps.push(step);
    }
    return steps.join('/');
  }

  load(name: string, at: Position | undefined): string | Ready {
    const index = this.setup.functions.indexOf(IMPORT_FUNCTION);
    if (index >= 0 && !this.sources.has(name) && name.isWellFormed()) {
      this.sources.set(name, callAndWait(index, JSON.stringify([name]), at) as ModuleSource);
    }
    const source = this.sources.get(name);
    if (typeof source === 'string') return source;
    const builtIn = this.setup.withoutNode === true ? undefined : nodeModule(name);
    if (builtIn !== undefined) return builtIn;
    throw runtimeError('MODULE_NOT_FOUND', missingModuleText(name), sourcePosition(at));
  }
}
