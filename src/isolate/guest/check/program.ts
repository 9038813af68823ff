// The program of the `check` profile, whose result is the problems of a script that it never runs.
// This file is in the snapshot, so all the rest of the checker is in the `check` library.

import { setWorld } from '../hints.ts';
import type { Setup } from '../host.ts';
import { createGlobals, scriptName } from '../namespaces.ts';
import { type Libraries, library } from '../library.ts';
import { Graph } from '../modules/graph.ts';
import { importableNames, Offered } from '../modules/offered.ts';
import type { Program } from '../program.ts';
import { compile } from '../script.ts';
import { prepare } from '../source/prepare.ts';
import { sourceMapOf } from '../source/source-map.ts';
import { positionFinder } from '../source/text.ts';
import type { Request } from './job.ts';

let checker: Libraries['check'] | undefined;

/** No script runs beside the checker, so a zygote keeps the library for all of its tasks. */
export function loadChecker(): Libraries['check'] {
  return (checker ??= library('check'));
}

export class CheckProgram implements Program {
  readonly returned = true;
  readonly graph: Graph;

  constructor(
    private readonly setup: Setup,
    private readonly source: string,
  ) {
    this.graph = new Graph(new Offered(setup));
    setWorld(() => ({ functions: [], modules: [], source }));
  }

  /** Throws the SYNTAX_ERROR that a run would throw. */
  start(request: unknown): Promise<unknown> {
    const { setup } = this;
    const prepared = prepare(this.source, setup.ample, {
      inSession: (request as Request).inSession,
    });
    try {
      compile(prepared, () => this.graph);
    } catch (thrown) {
      // Only a run can load a module, and its script has compiled by the time that it tries.
      if ((thrown as { code?: string }).code !== 'MODULE_NOT_FOUND') throw thrown;
    }
    const findings = loadChecker().check({
      ...(request as Request),
      imports: prepared.imports.map(([text]) => text),
      body: `${prepared.code}\n${prepared.ending}`,
      entry: prepared.entry,
      functionNames: setup.functions.map(scriptName),
      // The checker only tells the functions apart, and never calls one.
      functions: createGlobals(setup.functions, () => () => undefined),
      modules: importableNames(setup),
    });
    const positionOf = positionFinder(prepared.code);
    const map = sourceMapOf(prepared.layers, []);
    return Promise.resolve(
      findings.flatMap(({ offset, message }) => {
        const [line, column] = map.position(positionOf(Math.min(offset, prepared.code.length)));
        // TypeScript's compiler adds code that has no place in the source.
        return line > 0 ? [{ line, column, message }] : [];
      }),
    );
  }
}
