// Stack traces that show only the script and its modules, by the lines and columns of their source.

import { host, type Position } from './host.ts';
import {
  define,
  Error,
  indexOf,
  SafeMap,
  SafeWeakMap,
  slice,
  String,
  uncurry,
} from './values/primordials.ts';

const errorToString = uncurry(Error.prototype.toString);

const SCRIPT_FILE = 'script';
/** What V8 knows a module as starts with this. */
export const MODULE_PREFIX = 'module:';

/** The part of V8's call sites that we use. No script can reach their prototype. */
export interface CallSite {
  getScriptNameOrSourceURL(): string | null | undefined;
  getFunctionName(): string | null;
  getLineNumber(): number | null;
  getColumnNumber(): number | null;
}

/** Takes a position in the compiled text to the same in the source. The line alone costs less. */
export interface SourceMap {
  line(compiled: Position): number;
  position(compiled: Position): Position;
}

/** V8 gives these names to the script's body and to its nameless functions. */
const NO_NAMES = '  eval anonymous default $runsdk_value ';

let sourceMap: SourceMap;
let shownName = SCRIPT_FILE;
let positions = new SafeWeakMap<object, Position>();
let currentFile = SCRIPT_FILE;
/** The source map of each earlier script of the session, by its file. */
const earlierMaps = new SafeMap<string, SourceMap>();

const functionFiles = new SafeMap<string, true>();

/** Notes a module that was compiled as a function, whose two lines of heading V8 counts. */
export function noteFunctionFile(file: string): void {
  functionFiles.set(file, true);
}

/** What V8 knows the code of the script under way as. */
export const scriptFile = (): string => currentFile;

/** In a session. The frames of the script before will show under the name of its file. */
export function beginScript(number: number): void {
  if (currentFile !== SCRIPT_FILE) earlierMaps.set(currentFile, sourceMap);
  currentFile = `${SCRIPT_FILE}-${String(number)}`;
  positions = new SafeWeakMap();
}

export function setSourceMap(map: SourceMap): void {
  sourceMap = map;
}

export function nameScript(name: string): void {
  shownName = name;
}

/** Where the script stands, in its compiled text. */
export function callerPosition(): Position | undefined {
  return host.callerPosition(currentFile);
}

export function sourceLine(compiled: Position | undefined): number {
  return compiled === undefined ? 0 : sourceMap.line(compiled);
}

export function sourcePosition(compiled: Position | undefined): Position | undefined {
  return compiled === undefined ? undefined : sourceMap.position(compiled);
}

/** Where in the script an error was made, once its stack has been read. */
export function positionOf(error: object): Position | undefined {
  return positions.get(error);
}

function frameText(name: string | null, file: string, position: Position): string {
  const place = `${file}:${String(position[0])}:${String(position[1])}`;
  const named = name !== null && indexOf(NO_NAMES, ` ${name} `) < 0;
  return named ? `\n    at ${name} (${place})` : `\n    at ${place}`;
}

/** For an error that was made outside the script, but belongs at a place in it. */
export function placeError(error: Error, position: Position): void {
  positions.set(error, position);
  define(error, 'stack', errorToString(error) + frameText(null, shownName, position), false);
}

export function formatStack(error: object, sites: CallSite[]): string {
  let text = errorToString(error);
  for (let i = 0; i < sites.length; i++) {
    const site = sites[i] as CallSite;
    const file = site.getScriptNameOrSourceURL() ?? '';
    const compiled: Position = [site.getLineNumber() ?? 1, site.getColumnNumber() ?? 1];
    if (indexOf(file, MODULE_PREFIX) === 0) {
      const line = compiled[0] - (functionFiles.has(file) ? 2 : 0);
      text += frameText(site.getFunctionName(), slice(file, MODULE_PREFIX.length), [
        line,
        compiled[1],
      ]);
    } else if (file === currentFile) {
      const position = sourceMap.position(compiled);
      // Line 0 is our own code around the script.
      if (position[0] === 0) continue;
      if (!positions.has(error)) positions.set(error, position);
      text += frameText(site.getFunctionName(), shownName, position);
    } else {
      const position = earlierMaps.get(file)?.position(compiled);
      if (position && position[0] > 0) text += frameText(site.getFunctionName(), file, position);
    }
  }
  return text;
}
