// Compiled scripts: the sharing of a task among inputs, and formulas with their fields and helpers.

import { lend } from '../formula/lent.ts';
import { CompiledProgram } from '../formula/program.ts';
import type { Tools } from '../formula/tools.ts';
import type { Setup } from '../host.ts';
import type { Program } from '../program.ts';

export function createProgram(setup: Setup, source: string, tools: Tools): Program {
  lend(tools);
  return new CompiledProgram(setup, source);
}
