// The guest profiles. The host passes a profile's name on and does not know what it stands for.

import { freezeBuiltIns } from './compat/harden.ts';
import { CompatProgram } from './compat/program.ts';
import type { Setup } from './host.ts';
import { type Program, StandardProgram } from './program.ts';

interface Profile {
  /** Runs once in the zygote, so that no task pays for it. */
  prepareZygote?: () => void;
  Program: new (setup: Setup, source: string) => Program;
}

export const PROFILES: Record<string, Profile | undefined> = {
  standard: { Program: StandardProgram },
  // What `runsdk/compat` needs to stand in for the npm package `run`.
  'run-package': { prepareZygote: freezeBuiltIns, Program: CompatProgram },
};
Object.setPrototypeOf(PROFILES, null);
