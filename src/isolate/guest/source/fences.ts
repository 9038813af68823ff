// Takes the code out of Markdown, leaving it on its lines.

import { blank, positionFinder, type Range, type SyntaxProblem } from './text.ts';

interface Fence {
  range: Range;
  marks: string;
  language: string;
}

const LANGUAGES = /^(?:|[cm]?[jt]sx?|javascript|typescript|node|nodejs|ecmascript|es6)$/i;

/** A line that opens or closes a block, or marks at the end of a line of code. */
const FENCE = /^[ \t]*(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`\n\r]*$|(?<![`\\])(`{3,})[ \t]*$/gm;
/** A block on one line. */
const INLINE = /^(\s*`{3,}(?:(?:[jt]s|javascript|typescript)\s)?)(.*[^`\n\r])`{3,}\s*$/i;

function blocksOf(fences: Fence[], length: number): (Fence & { inside: Range })[] {
  const blocks = [];
  for (let i = 0; i < fences.length; i++) {
    const opening = fences[i] as Fence;
    const closes = ({ marks, language }: Fence): boolean =>
      marks.startsWith(opening.marks) && language === '';
    while (++i < fences.length && !closes(fences[i] as Fence));
    blocks.push({ ...opening, inside: [opening.range[1], fences[i]?.range[0] ?? length] as const });
  }
  return blocks;
}

/** `isCode` says whether a text parses. */
export function unfence(text: string, isCode: (text: string) => boolean): string | SyntaxProblem {
  if (!text.includes('```') && !text.includes('~~~')) return text;
  const keep = ([start, end]: Range, from = text): string =>
    blank(from.slice(0, end), [[0, start]]);
  const inline = INLINE.exec(text);
  if (inline !== null)
    return keep([inline[1]?.length ?? 0, (inline[1]?.length ?? 0) + (inline[2]?.length ?? 0)]);

  const fences = Array.from(text.matchAll(FENCE), (found): Fence => ({
    range: [found.index, found.index + found[0].length],
    marks: found[1] ?? found[3] ?? '',
    language: found[2] ?? '',
  }));
  const [first, last] = [fences[0], fences.at(-1)];
  if (first === undefined || last === undefined) return text;
  // Backticks parse as templates, so a parser alone cannot tell. But marks that belong to a string
  // or a comment can be anything, and any others cannot be this.
  const spoilt = blank(
    text,
    fences.map(({ range: [start], marks }): Range => {
      const at = text.indexOf(marks, start);
      return [at, at + marks.length];
    }),
    '# #',
  );
  if (isCode(spoilt) || (first === last && first.marks[0] === '~')) return text;

  // The opening fence was in the prompt.
  if (first === last && text.slice(last.range[1]).trim() === '') return keep([0, last.range[0]]);
  const outermost: Range = [first.range[1], last.range[0]];
  if (fences.length > 2 && LANGUAGES.test(first.language) && isCode(keep(outermost, spoilt)))
    return keep(outermost);

  const blocks = blocksOf(fences, text.length);
  const readable = blocks.filter(({ language }) => LANGUAGES.test(language));
  const labelled = readable.filter(({ language }) => language !== '');
  const [block, another] = labelled.length > 0 ? labelled : readable;
  if (block !== undefined && another === undefined) return keep(block.inside);
  return {
    message:
      another === undefined
        ? `The code block is marked as ${first.language}; write JavaScript or TypeScript`
        : 'There is more than one code block; send one script',
    position: positionFinder(text)((another ?? first).range[0]),
  };
}
