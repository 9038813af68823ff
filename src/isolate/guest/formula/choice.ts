// Chooses the program for each input of a compiled script. The formula library takes longer to load
// than a whole small run, so StandardProgram serves for as long as it gives the same results.

import type { Setup } from '../host.ts';
import { contestFinder } from '../input-globals.ts';
import { library } from '../library.ts';
import { type Program, StandardProgram } from '../program.ts';
import { TOOLS } from './tools.ts';

/** After so many inputs, the library's quicker way to set globals repays its loading. */
const MANY_INPUTS = 1000;
/**
 * Finds what may load a module or change a built-in: an assignment, or a way to one. The library
 * would run such modules again, and might not load among such built-ins.
 */
const MAY_CHANGE_WORLD =
  /(?<![=!<>]|\b(?:const|let) +\w+ *)=(?![=>])|<<=|>>=|\+\+|--|\\u|__|\b(?:import|require|delete|for|this|globalThis|self|global|eval|Function|Object|Reflect|constructor|prototype)\b/;

/** Makes the input start over in a new task. */
const declining = (program: Program): Program => ({
  get graph() {
    return program.graph;
  },
  returned: true,
  start: () => undefined,
});

export function programChooser(setup: Setup, source: string): (input: unknown) => Program {
  const { formula, purpose } = setup;
  const isFormula = (formula?.fields ?? formula?.helpers) !== undefined;
  const isContested =
    formula && !isFormula && purpose !== 'compile' ? contestFinder(setup, source) : undefined;
  const mayChangeWorld = MAY_CHANGE_WORLD.test(source);
  let inputs = 0;
  let standard: Program | undefined;
  let compiled: Program | undefined;
  return (input) => {
    if (compiled !== undefined) return compiled;
    const needsLibrary = isFormula || isContested?.(input as Record<string, unknown>) === true;
    if (needsLibrary && mayChangeWorld && standard !== undefined) return declining(standard);
    if (needsLibrary || (!mayChangeWorld && ++inputs > MANY_INPUTS))
      return (compiled = library('formula').createProgram(setup, source, TOOLS));
    return (standard ??= new StandardProgram(setup, source));
  };
}
