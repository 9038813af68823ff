// From a source as a model wrote it to the body of an async function. None of the script has run.

import { runtimeError } from '../failure.ts';
import type { Position } from '../host.ts';
import { unfence } from './fences.ts';
import { languageHint } from './languages.ts';
import { parseBody, type TopStatement } from './parse.ts';
import { dynamicImportsOf, shapeOf } from './shape.ts';
import { sourceMapOf } from './source-map.ts';
import {
  blank,
  type Changed,
  furthest,
  insert,
  positionFinder,
  type SyntaxProblem,
} from './text.ts';
import { compileTypes, stripTypes, withoutTypeArguments } from './typescript.ts';
import { type Declared, rewriteDeclarations } from './variables.ts';
import { type Body, compileBody, compileReturning } from './wrapper.ts';

/** Plain data, which a compiled script keeps. */
export interface Prepared extends Changed {
  /** Its import declarations, and where in `code` each stood. */
  imports: [text: string, position: Position][];
  /** What its `import()` calls name, and whether any works its name out. */
  dynamicImports: string[];
  importsAnything: boolean;
  /** As in Shape. */
  entry: boolean;
  ending: string;
  /** In a session, the names whose declarations `code` has as assignments. */
  declared?: Declared;
}

/** JavaScript, with its statements unless it needs no shaping or only V8 knows its syntax. */
interface Read extends Changed {
  statements?: TopStatement[];
}

/** An object literal or a nameless function can be no statement, but can be meant as the last. */
const BARE_VALUE = /(?<=(?:^|;)[ \t]*)(?:\{|(?:async\s+)?function\s*\*?\s*[(<])/gm;
const MAX_BARE_VALUE_TRIES = 4;

function readJavaScript({ code, layers }: Changed): Read | SyntaxProblem {
  const statements = parseBody(code);
  if (Array.isArray(statements)) return { code, layers, statements };
  const compiled = compileBody(code, '');
  if (typeof compiled === 'function') return { code, layers };
  // V8 has the better words, but stops at the first import or export.
  const { message, position } = /^(?:Unexpected token 'export'|Cannot use import)/.test(
    compiled.message,
  )
    ? statements
    : compiled;
  return { message, position: sourceMapOf(layers, []).position(position) };
}

/** Only a guess, which costs time if it is wrong. */
const LOOKS_TYPED = /^(?:interface|type) |\b(?:const|let) \w+: |\(\w+\??: \w/m;

/** TypeScript that ends in a `return` needs no reading as JavaScript, and no shaping. */
function readReturning(text: string): Read | undefined {
  if (
    !text.includes('\nreturn ') ||
    !LOOKS_TYPED.test(text) ||
    compileReturning(text) !== undefined
  )
    return undefined;
  const stripped = stripTypes(text);
  return 'code' in stripped && compileAsItIs(stripped.code) !== undefined ? stripped : undefined;
}

function read(text: string, secondOpinion: boolean): Read | SyntaxProblem {
  const quick = readReturning(text);
  if (quick !== undefined) return quick;
  const plain = readJavaScript({ code: text, layers: [] });
  if ('code' in plain) {
    const code = withoutTypeArguments(text);
    const typed = code === text ? plain : readJavaScript({ code, layers: [] });
    return 'code' in typed ? typed : plain;
  }
  let stripped = stripTypes(text);
  if (!('code' in stripped) && furthest(plain, stripped) === plain) return plain;
  // It is TypeScript, and either it or sucrase has a fault.
  if (!('code' in stripped) && secondOpinion) stripped = compileTypes(text);
  if (!('code' in stripped)) return stripped;
  return compileAsItIs(stripped.code) === undefined ? readJavaScript(stripped) : stripped;
}

function readWithBareValue(text: string, { position }: SyntaxProblem): Read | undefined {
  const positionOf = positionFinder(text);
  const starts = Array.from(text.matchAll(BARE_VALUE), ({ index }) => index).filter(
    (start) => positionOf(start)[0] <= position[0],
  );
  const body = text.trimEnd().replace(/;(?=[ \t]*(?:\/\/.*)?$)/, ' ');
  for (const start of starts.slice(-MAX_BARE_VALUE_TRIES).reverse()) {
    const wrapped = insert({ code: `${body}\n)`, layers: [] }, [[start, '0, (']]);
    const result = read(wrapped.code, false);
    // If other brackets do too, these were not closed by a stray one of the script's.
    const encloses = (): boolean =>
      'code' in read(`${body.slice(0, start)}0, [${body.slice(start)}\n]`, false);
    if ('code' in result && encloses())
      return { ...result, layers: [...result.layers, ...wrapped.layers] };
  }
  return undefined;
}

/** With the byte order mark and the shebang gone, and all else in its place. */
export function withoutPreamble(source: string): string {
  const text = source.startsWith('\uFEFF') ? source.slice(1) : source;
  return text.includes('#!') ? text.replace(/^(\s*)#!/, '$1//') : text;
}

export function syntaxError({ message, position }: SyntaxProblem): Error {
  return runtimeError('SYNTAX_ERROR', message, position);
}

export const AS_IT_IS = {
  imports: [],
  dynamicImports: [],
  importsAnything: false,
  entry: false,
  ending: '',
};

/**
 * Most scripts are plain JavaScript that ends in a `return`, and need no reading but V8's. If all
 * that comes before that word is a function body by itself, the word starts a statement at the top
 * level, and so no other shape can matter.
 */
export function compileAsItIs(source: string): Body | undefined {
  const last = source.lastIndexOf('\nreturn ') + 1;
  if (!source.startsWith('return ', last) || source.includes('import') || source.includes('```'))
    return undefined;
  if (last > 0 && compileReturning(source.slice(0, last)) === undefined) return undefined;
  return withoutTypeArguments(source) === source ? compileReturning(source) : undefined;
}

/** Takes the source as a function body and nothing else. Throws SYNTAX_ERROR. */
export function prepareBody(source: string, ample: boolean): Prepared {
  if (compileAsItIs(source) !== undefined) return { ...AS_IT_IS, code: source, layers: [] };
  const result = read(withoutPreamble(source), ample);
  if (!('code' in result)) throw syntaxError(result);
  return { ...AS_IT_IS, code: result.code, layers: result.layers };
}

interface Manner {
  /** The source is a script of a session. */
  inSession?: boolean;
  /** Its declarations are to become assignments to globals. */
  rewrites?: boolean;
}

/** Throws SYNTAX_ERROR. */
export function prepare(
  source: string,
  ample: boolean,
  { inSession, rewrites }: Manner = {},
): Prepared {
  const unfenced = unfence(
    withoutPreamble(source),
    (text) => 'code' in read(withoutPreamble(text), false),
  );
  if (typeof unfenced !== 'string') throw syntaxError(unfenced);
  const text = withoutPreamble(unfenced);
  let result = read(text, false);
  if (!('code' in result))
    result = readWithBareValue(text, result) ?? (ample ? read(text, true) : result);
  if (!('code' in result))
    throw syntaxError({
      ...result,
      message: result.message + (languageHint(source) || languageHint(unfenced)),
    });
  const { code, layers } = result;
  const statements = result.statements ?? (rewrites ? parseBody(code) : undefined);
  if (!Array.isArray(statements)) return { ...AS_IT_IS, code, layers };

  const shape = shapeOf(code, statements, inSession);
  const { imports, entry, ending } = shape;
  const rewrite = rewrites ? rewriteDeclarations(code, statements, shape.blanks) : undefined;
  const blanks = [...shape.blanks, ...(rewrite?.blanks ?? [])].sort((a, b) => a[0] - b[0]);
  // Where two insertions meet, the end of a declaration comes before the start of the result.
  const insertions = [...(rewrite?.insertions ?? []), ...shape.insertions];
  const dynamic = dynamicImportsOf(code, statements);
  const positionOf = imports.length > 0 ? positionFinder(code) : undefined;
  return {
    ...insert({ code: blank(code, blanks, ';'), layers }, insertions),
    imports: imports.map(([start, end]) => [code.slice(start, end), positionOf?.(start) ?? [1, 1]]),
    dynamicImports: [...new Set(dynamic)].filter((name) => name !== undefined),
    importsAnything: dynamic.includes(undefined),
    entry,
    ending,
    ...(rewrite && { declared: rewrite.declared }),
  };
}
