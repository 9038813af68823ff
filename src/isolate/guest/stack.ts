// Stack traces that show only the script, by the lines and columns of its source as given.

import type { Position } from './host.ts';
import { define, Error, SafeWeakMap, String, uncurry } from './values/primordials.ts';

const errorToString = uncurry(Error.prototype.toString);

/** The part of V8's call sites that we use. No script can reach their prototype. */
export interface CallSite {
  isEval(): boolean;
  getFunctionName(): string | null;
  getLineNumber(): number | null;
  getColumnNumber(): number | null;
}

/** Takes a position in the compiled text to the same in the source. */
export interface SourceMap {
  line(compiledLine: number): number;
  position(compiled: Position): Position;
}

let sourceMap: SourceMap;
const positions = new SafeWeakMap<object, Position>();

export function setSourceMap(map: SourceMap): void {
  sourceMap = map;
}

export function sourceLine(compiled: Position | undefined): number {
  return compiled === undefined ? 0 : sourceMap.line(compiled[0]);
}

export function sourcePosition(compiled: Position | undefined): Position | undefined {
  return compiled === undefined ? undefined : sourceMap.position(compiled);
}

/** Where an error was made, once its stack has been read. */
export function positionOf(error: object): Position | undefined {
  return positions.get(error);
}

function frameText(name: string | null, position: Position): string {
  const place = `script:${String(position[0])}:${String(position[1])}`;
  // V8 gives these names to the script's body and to its nameless functions.
  const named = name !== null && name !== '' && name !== 'eval' && name !== 'anonymous';
  return named ? `\n    at ${name} (${place})` : `\n    at ${place}`;
}

/** For an error that was made outside the script, but belongs at a place in it. */
export function placeError(error: Error, message: string, position: Position): void {
  positions.set(error, position);
  define(error, 'stack', `Error: ${message}${frameText(null, position)}`, false);
}

export function formatStack(error: object, sites: CallSite[]): string {
  let text = errorToString(error);
  for (let i = 0; i < sites.length; i++) {
    const site = sites[i] as CallSite;
    const line = site.getLineNumber();
    if (line === null || !site.isEval()) continue;
    const position = sourceMap.position([line, site.getColumnNumber() ?? 1]);
    if (!positions.has(error)) positions.set(error, position);
    text += frameText(site.getFunctionName(), position);
  }
  return text;
}
