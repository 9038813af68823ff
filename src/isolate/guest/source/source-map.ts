// Takes positions back through the layers of a text. This runs after the script has started, so
// what needs more than primordials is either done beforehand or may fail.

import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';

import type { Position } from '../host.ts';
import type { SourceMap } from '../stack.ts';
import type { Layer } from './text.ts';
import { mappingsOfStripping } from './typescript.ts';

type Step = (position: Position) => Position;

function throughMappings(getMappings: () => string): Step {
  let map: TraceMap | undefined;
  return (position) => {
    try {
      map ??= new TraceMap({ version: 3, names: [], sources: ['-'], mappings: getMappings() });
      const place = { line: position[0], column: position[1] - 1 };
      let found = originalPositionFor(map, place);
      if (found.line === null)
        found = originalPositionFor(map, { ...place, bias: LEAST_UPPER_BOUND });
      return found.line === null ? [0, 1] : [found.line, found.column + 1];
    } catch {
      // The script has broken a built-in that the library needs.
      return position;
    }
  };
}

function stepOf(layer: Layer): Step {
  if (layer.kind === 'mapped') return throughMappings(() => layer.mappings);
  if (layer.kind === 'stripped') {
    const through = throughMappings(() => mappingsOfStripping(layer.source));
    return (position) => {
      const found = through(position);
      return found[0] === position[0] ? found : position;
    };
  }
  const { places } = layer;
  return (position) => {
    let column = position[1];
    for (let i = 0; i < places.length; i++) {
      const place = places[i] as (typeof places)[number];
      if (place[0] !== position[0] || column <= place[1]) continue;
      column = column < place[1] + place[2] ? place[1] : column - place[2];
    }
    return [position[0], column];
  };
}

/**
 * The compiled text has a line for each of `before`, which is where in the code that line came from
 * if it did, and then the lines of the code. Any other place gives line 0.
 */
export function sourceMapOf(
  layers: Layer[],
  before: (Position | undefined)[],
  countLines = (): number => Infinity,
): SourceMap {
  let lineCount: number | undefined;
  const steps = layers.map(stepOf);
  const keepsLines = layers.every(({ kind }) => kind !== 'mapped');
  const inCode = (compiled: Position): Position => {
    const line = compiled[0] - before.length;
    return (
      (line < 1
        ? before[compiled[0] - 1]
        : line <= (lineCount ??= countLines())
          ? [line, compiled[1]]
          : undefined) ?? [0, 1]
    );
  };
  const position = (compiled: Position): Position => {
    let found = inCode(compiled);
    for (let i = 0; i < steps.length && found[0] > 0; i++) found = (steps[i] as Step)(found);
    return found;
  };
  return { position, line: (compiled) => (keepsLines ? inCode : position)(compiled)[0] };
}
