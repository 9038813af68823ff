// Makes something to call of a prepared source.

import type { Graph } from './modules/graph.ts';
import { type Prepared, syntaxError } from './source/prepare.ts';
import { sourceMapOf } from './source/source-map.ts';
import type { SyntaxProblem } from './source/text.ts';
import {
  type Body,
  compileBody,
  describe,
  FUNCTION_LINES,
  lineCountOf,
  moduleAround,
} from './source/wrapper.ts';
import { setSourceMap } from './stack.ts';

export function refusal({ message, position }: SyntaxProblem, { layers }: Prepared): Error {
  return syntaxError({ message, position: sourceMapOf(layers, []).position(position) });
}

let lastBody: Body | undefined;

/**
 * Loads what it imports, and runs none of that yet. With `isAsLast`, the source is that of the last
 * call. Throws SYNTAX_ERROR or MODULE_NOT_FOUND.
 */
export function compile(
  prepared: Prepared,
  graph: () => Graph,
  compiled?: Body,
  isAsLast = false,
): Body {
  const { code, ending, layers, imports } = prepared;
  const body = compiled ?? (isAsLast ? lastBody : undefined) ?? compileBody(code, ending);
  if (typeof body !== 'function') throw refusal(body, prepared);
  lastBody = body;
  if (imports.length === 0) {
    setSourceMap(sourceMapOf(layers, FUNCTION_LINES, () => lineCountOf(code)));
    return body;
  }
  const [text, before] = moduleAround(code, ending, imports);
  setSourceMap(sourceMapOf(layers, before, () => lineCountOf(code)));
  const entry = graph().addEntry(text, (problem) => {
    const inImports = before[problem[1] - 1];
    return refusal(
      inImports
        ? { message: problem[0].message, position: inImports }
        : describe(problem, code, before.length),
      prepared,
    );
  });
  graph().check(entry);
  return async (atEnd) => {
    const inner = (await graph().evaluate(entry)).default as Body;
    return inner(atEnd);
  };
}
