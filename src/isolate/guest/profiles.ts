// The guest profiles. The host passes a profile's name on and does not know what it stands for.

import { CheckProgram, loadChecker } from './check/program.ts';
import { freezeBuiltIns } from './compat/harden.ts';
import { CompatProgram } from './compat/program.ts';
import type { Setup } from './host.ts';
import { PackageTrial } from './modules/trial.ts';
import { type Program, StandardProgram } from './program.ts';

export interface Rehearsal {
  source: string;
  functions: string[];
  input: unknown;
}

interface Profile {
  /** Runs once in the zygote, so that no task pays for it. */
  prepareZygote?: () => void;
  /** Is run in place of the usual rehearsals, by a profile that runs no script. */
  rehearsal?: () => Rehearsal;
  Program: new (setup: Setup, source: string) => Program;
}

export const PROFILES: Record<string, Profile | undefined> = {
  standard: { Program: StandardProgram },
  // What `runsdk/compat` needs to stand in for the npm package `run`.
  'run-package': { prepareZygote: freezeBuiltIns, Program: CompatProgram },
  // Checks a script instead of running it.
  check: { rehearsal: () => loadChecker().REHEARSAL, Program: CheckProgram },
  // Loads an npm package instead of a script.
  package: { Program: PackageTrial },
};
Object.setPrototypeOf(PROFILES, null);
