// Places in a text, and changes to it that keep its lines.

import type { Position } from '../host.ts';

export interface SyntaxProblem {
  message: string;
  position: Position;
}

/** How one step changed a text, for taking a position back through it. Plain data. */
export type Layer =
  | { kind: 'inserted'; places: [line: number, column: number, length: number][] }
  | { kind: 'stripped'; source: string }
  | { kind: 'mapped'; mappings: string };

export interface Changed {
  code: string;
  /** The last step first. */
  layers: Layer[];
}

export type Insertion = [offset: number, text: string];
export type Range = readonly [start: number, end: number];

/** With what to start the gap with, if that is not the usual. */
export type Blank = readonly [start: number, end: number, filler?: string];

/** Gives the position of each offset, if they come in order. */
export function positionFinder(text: string): (offset: number) => Position {
  const breaks = /\r\n|[\n\r\u2028\u2029]/g;
  let line = 1;
  let lineStart = 0;
  let next = breaks.exec(text);
  return (offset) => {
    for (; next !== null && breaks.lastIndex <= offset; next = breaks.exec(text)) {
      line++;
      lineStart = breaks.lastIndex;
    }
    return [line, offset - lineStart + 1];
  };
}

/** What is wrong at an offset. Past the last word of the text, it is that the text has ended. */
export function problemAt(text: string, offset: number, message: string): SyntaxProblem {
  const end = text.trimEnd().length;
  if (offset < end) return { message, position: positionFinder(text)(offset) };
  return { message: 'Unexpected end of input', position: positionFinder(text)(end) };
}

/** Of two readers that both failed, the one that got further understood more. The first wins a tie. */
export function furthest(a: SyntaxProblem, b: SyntaxProblem): SyntaxProblem {
  return (a.position[0] - b.position[0] || a.position[1] - b.position[1]) < 0 ? b : a;
}

/** Turns ranges, which come in order, into spaces. Each starts with its filler. */
export function blank(text: string, ranges: readonly Blank[], usual = ''): string {
  let out = '';
  for (const [start, end, filler = usual] of ranges) {
    out +=
      text.slice(out.length, start) +
      filler +
      text.slice(start + filler.length, end).replace(/./g, ' ');
  }
  return out + text.slice(out.length);
}

/** The texts have no line breaks. */
export function insert({ code, layers }: Changed, insertions: Insertion[]): Changed {
  if (insertions.length === 0) return { code, layers };
  const positionOf = positionFinder(code);
  let out = '';
  let copied = 0;
  const places = insertions
    .sort((a, b) => a[0] - b[0])
    .map(([offset, text]): [number, number, number] => {
      out += code.slice(copied, (copied = offset)) + text;
      return [...positionOf(offset), text.length];
    });
  return { code: out + code.slice(copied), layers: [{ kind: 'inserted', places }, ...layers] };
}
