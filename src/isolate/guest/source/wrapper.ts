// The function around a script's code.

import { type CompileProblem, host, type Position } from '../host.ts';
import { scriptFile } from '../stack.ts';
import { VALUE } from './shape.ts';
import { problemAt, type SyntaxProblem } from './text.ts';

/** If the code runs to its end, the result is what `atEnd` makes of its last value. */
export type Body = (atEnd: (value: unknown) => unknown) => Promise<unknown>;

const AsyncFunction = (async (): Promise<void> => {}).constructor;

const naming = (): string => `\n//# sourceURL=${scriptFile()}`;
const PARAMETERS = `$runsdk_end, ${VALUE}`;

/** The function constructor puts two lines before the code. */
export const FUNCTION_LINES: (Position | undefined)[] = [undefined, undefined];

/** A declaration comes first, since a statement could complete an unfinished `if`. */
function withEnd(code: string, ending: string): string {
  return `${code}\nconst $runsdk_ended = 0;${ending} return await $runsdk_end(${VALUE});`;
}

/** This can run after the script has started. */
export function lineCountOf(code: string): number {
  let count = 1;
  for (let i = 0; i < code.length; i++) {
    const c = code[i];
    if (c === '\n' || (c === '\r' && code[i + 1] !== '\n') || c === '\u2028' || c === '\u2029')
      count++;
  }
  return count;
}

/** `linesBefore` is how far into the compiled text the code starts. */
export function describe(
  [error, line, column]: CompileProblem,
  code: string,
  linesBefore: number,
): SyntaxProblem {
  if (error.name === 'RangeError')
    return { message: 'The code is nested too deeply', position: [1, 1] };
  if (line - linesBefore > lineCountOf(code.trimEnd())) return problemAt(code, code.length, '');
  // V8 says this of a `}` that closes the function around the script.
  const message = error.message
    .replace('Single function literal required.', "Unexpected token '}'")
    .replace(
      /(?<=import\.meta)' outside a module$/,
      "' here, since a script has no file. Use the global require, and input",
    );
  return { message, position: [Math.max(line - linesBefore, 1), column] };
}

/** The constructor makes sure that the code is a function body and nothing more. */
export function compileBody(code: string, ending: string): Body | SyntaxProblem {
  const result = host.compile<Body>(AsyncFunction, PARAMETERS, withEnd(code, ending) + naming());
  return typeof result === 'function' ? result : describe(result, code, FUNCTION_LINES.length);
}

export const SESSION_PARAMETER = '$runsdk_session';

/** A body whose prologue calls `session` with the functions that the code declares. */
export type SessionBody = (
  atEnd: (value: unknown) => unknown,
  value: undefined,
  session: (functions: object[]) => unknown,
) => Promise<unknown>;

/** Like compileBody, with one line of our own before the code. */
export function compileAfter(
  prologue: string,
  code: string,
  ending: string,
): SessionBody | SyntaxProblem {
  const text = `${prologue}\n${withEnd(code, ending)}${naming()}`;
  const result = host.compile<SessionBody>(
    AsyncFunction,
    `${PARAMETERS}, ${SESSION_PARAMETER}`,
    text,
  );
  return typeof result === 'function' ? result : describe(result, code, FUNCTION_LINES.length + 1);
}

/** Like compileBody, for code that cannot run to its end. Nothing if it does not compile. */
export function compileReturning(code: string): Body | undefined {
  const result = host.compile<Body>(AsyncFunction, '', code + naming());
  return typeof result === 'function' ? result : undefined;
}

/**
 * A module whose default export is the body, and where in the code each line before it came from.
 * Only for code that `compileBody` has taken.
 */
export function moduleAround(
  code: string,
  ending: string,
  imports: [string, Position][],
): [text: string, before: (Position | undefined)[]] {
  const before = imports.flatMap(([text, [line, column]]) =>
    Array.from({ length: lineCountOf(text) }, (_, i): Position => [line + i, i === 0 ? column : 1]),
  );
  const heading = `${imports.map(([text]) => `${text}\n`).join('')}export default async function (${PARAMETERS}) {\n`;
  return [`${heading}${withEnd(code, ending)}\n}`, [...before, undefined]];
}
