// Loads modules before the script starts, so that the journal has their versions.

import type { Setup } from '../host.ts';
import type { Prepared } from '../source/prepare.ts';
import type { Graph } from './graph.ts';
import type { Offered } from './offered.ts';

const LATE_IMPORT = /(?<![\w$.])(?:import|require)\(\s*(['"`])([^'"`\n$]{1,200})\1\s*\)/g;

/** Loads what the script may import later, so that no pause can change its version. */
export function pinModules(
  setup: Setup,
  { code, dynamicImports, importsAnything }: Prepared,
  graph: () => Graph,
  offered: () => Offered | undefined,
): void {
  const pin = (specifier: string, importer?: string): void => {
    try {
      graph().fetch(specifier, importer, undefined);
    } catch {
      // It fails again if the script does import it.
    }
  };
  for (const specifier of dynamicImports) pin(specifier);
  if (setup.withoutNode !== true && code.includes('require('))
    for (const found of code.matchAll(LATE_IMPORT)) pin(found[2] as string);
  if (importsAnything) for (const name of setup.modules) pin(name);
  const modules = offered();
  if (modules === undefined) return;
  // To load too much does no harm, so modules need no parser for this.
  for (const [name, text] of modules.sources) {
    if (typeof text !== 'string' || modules.pinned.has(name)) continue;
    modules.pinned.add(name);
    for (const found of text.matchAll(LATE_IMPORT)) pin(found[2] as string, name);
  }
}
