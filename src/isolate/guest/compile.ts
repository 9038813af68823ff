// Makes an async function of a script's source.

import { runtimeError } from './failure.ts';
import { type CompileProblem, host, type Position } from './host.ts';
import { setSourceMap, type SourceMap } from './stack.ts';
import {
  mayHaveTypeArguments,
  type Stripped,
  stripTypes,
  type SyntaxProblem,
} from './typescript.ts';

/** `ranToEnd` is called if the script ends without a `return`. */
export type Script = (ranToEnd: () => void) => Promise<unknown>;

const AsyncFunction = (async (): Promise<void> => {}).constructor;

// A declaration, since a statement could complete an unfinished `if` at the end of the source.
const PARAMETER = '$runsdk_end';
const EPILOGUE = `\nconst $runsdk_ended = ${PARAMETER}();`;
/** The function constructor puts two lines before the body. */
const LINES_BEFORE = 2;

function mapOf({ column }: Stripped): SourceMap {
  const line = (compiled: number): number =>
    compiled > LINES_BEFORE ? compiled - LINES_BEFORE : 1;
  return {
    line,
    position: (compiled) => [line(compiled[0]), column([line(compiled[0]), compiled[1]])],
  };
}

function compileJavaScript(text: Stripped): Script | SyntaxProblem {
  const result = host.compile<Script>(AsyncFunction, PARAMETER, text.code + EPILOGUE);
  const map = mapOf(text);
  setSourceMap(map);
  return typeof result === 'function' ? result : describe(result, text.code, map);
}

function describe(
  [error, line, column]: CompileProblem,
  code: string,
  map: SourceMap,
): SyntaxProblem {
  if (error.name === 'RangeError')
    return { message: 'The code is nested too deeply', position: [1, 1] };
  const lines = code.trimEnd().split(/\r\n|[\n\r\u2028\u2029]/);
  if (map.line(line) <= lines.length) {
    // V8 says this of a `}` that closes the function around the script.
    const message = error.message.replace(
      'Single function literal required.',
      "Unexpected token '}'",
    );
    return { message, position: map.position([line, column]) };
  }
  const end: Position = [lines.length, (lines.at(-1)?.length ?? 0) + 1];
  return { message: 'Unexpected end of input', position: end };
}

function isBefore(a: Position, b: Position): boolean {
  return a[0] < b[0] || (a[0] === b[0] && a[1] < b[1]);
}

function compileEither(source: string): Script | SyntaxProblem {
  const asJavaScript = (): Script | SyntaxProblem =>
    compileJavaScript({ code: source, column: (position) => position[1] });

  let plain = mayHaveTypeArguments(source) ? undefined : asJavaScript();
  if (typeof plain === 'function') return plain;
  const stripped = stripTypes(source);
  if ('code' in stripped) return compileJavaScript(stripped);

  if (stripped.certain) return stripped;

  // V8 may know syntax that the transformer does not. If neither reads it, trust the one that got
  // further: V8 stops at the first type.
  plain ??= asJavaScript();
  return typeof plain !== 'function' && isBefore(plain.position, stripped.position)
    ? stripped
    : plain;
}

/** Throws SYNTAX_ERROR. */
export function compile(source: string): Script {
  const text = source.startsWith('\uFEFF') ? source.slice(1) : source;
  const result = compileEither(text.startsWith('#!') ? `//${text.slice(2)}` : text);
  if (typeof result === 'function') return result;
  throw runtimeError('SYNTAX_ERROR', result.message, result.position);
}
