// Turns TypeScript into JavaScript with the same lines. It runs before the script, but for the
// mapping of columns, which is worked out only when an error needs it.

import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';
import { type Options, transform } from 'sucrase';
import { parse } from 'sucrase/dist/esm/parser/index.js';

import type { Position } from './host.ts';

const OPTIONS: Options = {
  transforms: ['typescript'],
  disableESTransforms: true,
  keepUnusedImports: true,
};

export interface SyntaxProblem {
  message: string;
  position: Position;
  /** The text was understood, and is refused. */
  certain?: true;
}

export interface Stripped {
  code: string;
  /** The column in the source of a position in `code`. */
  column: (position: Position) => number;
}

/**
 * The one place where valid JavaScript means something else in TypeScript is `f<T>(x)`. Without a
 * `<` and a later `>` there is no such place.
 */
export function mayHaveTypeArguments(source: string): boolean {
  const open = source.indexOf('<');
  return open >= 0 && /[^=]>/.test(source.slice(open));
}

function positionAt(source: string, offset: number): Position {
  const lines = source.slice(0, offset).split('\n');
  return [lines.length, (lines.at(-1)?.length ?? 0) + 1];
}

/** The transformer would drop a namespace without a word, with all the code in it. */
function findNamespace(source: string): number | undefined {
  if (!/\b(?:namespace|module)\s+[^\s=.]/.test(source)) return undefined;
  const { tokens } = parse(source, false, true, false);
  const text = (i: number): string => source.slice(tokens[i]?.start ?? 0, tokens[i]?.end ?? 0);
  let depth = 0;
  for (let i = 0; i < tokens.length; i++) {
    if (tokens[i]?.isType !== true) continue;
    if (text(i) === '{' || text(i) === '${') depth++;
    if (text(i) === '}') depth--;
    const opens = /^(?:namespace|module)$/.test(text(i)) && /^[.{]$/.test(text(i + 2));
    if (
      opens &&
      depth === 0 &&
      /^[\p{ID_Start}_$]/u.test(text(i + 1)) &&
      text(i - 1) !== 'declare'
    ) {
      return tokens[i]?.start;
    }
  }
  return undefined;
}

function columnMapper(source: string): Stripped['column'] {
  let map: TraceMap | undefined;
  return (position) => {
    try {
      const options = {
        ...OPTIONS,
        filePath: 'script',
        sourceMapOptions: { compiledFilename: '-' },
      };
      map ??= new TraceMap({ ...transform(source, options).sourceMap } as never);
      const found = originalPositionFor(map, { line: position[0], column: position[1] - 1 });
      return found.line === position[0] ? found.column + 1 : position[1];
    } catch {
      // The script has broken a built-in that the transformer needs.
      return position[1];
    }
  };
}

export function stripTypes(source: string): Stripped | SyntaxProblem {
  try {
    const namespace = findNamespace(source);
    if (namespace !== undefined) {
      const message = 'TypeScript namespaces are not supported; use a plain object';
      return { message, position: positionAt(source, namespace), certain: true };
    }
    const { code } = transform(source, OPTIONS);
    return { code, column: code === source ? (position) => position[1] : columnMapper(source) };
  } catch (thrown) {
    const { message, pos } = thrown as Error & { pos?: number };
    return {
      message: message.replace(/ \(\d+:\d+\)$/, ''),
      position: positionAt(source, pos ?? 0),
    };
  }
}
