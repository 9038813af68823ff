// What the guest lends to libraries/formula.ts. Apart from choice.ts, the other files of this
// folder are bundled into that library, and so stay out of the snapshot.

import { createFunctions } from '../calls.ts';
import { runtimeError } from '../failure.ts';
import { nearest } from '../hints.ts';
import { host } from '../host.ts';
import { replaceGlobals, separateCopy } from '../input-globals.ts';
import { Graph } from '../modules/graph.ts';
import { Offered } from '../modules/offered.ts';
import { pinModules } from '../modules/pins.ts';
import { describeWorldOf, finishing } from '../program.ts';
import { compile } from '../script.ts';
import { endOf, parseBody, startOf } from '../source/parse.ts';
import { prepare, prepareBody } from '../source/prepare.ts';
import { sourceMapOf } from '../source/source-map.ts';
import { compileTypes } from '../source/typescript.ts';
import { namesIn } from '../source/variables.ts';
import { MODULE_PREFIX, positionOf } from '../stack.ts';

export const TOOLS = {
  compile,
  compileTypes,
  createFunctions,
  describeWorldOf,
  endOf,
  finishing,
  Graph,
  host,
  MODULE_PREFIX,
  namesIn,
  nearest,
  Offered,
  parseBody,
  pinModules,
  positionOf,
  prepare,
  prepareBody,
  replaceGlobals,
  /** In a library, `globalThis` is a proxy that hides some globals. */
  root: globalThis as Record<string, unknown>,
  runtimeError,
  separateCopy,
  sourceMapOf,
  startOf,
};

export type Tools = typeof TOOLS;
