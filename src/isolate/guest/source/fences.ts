// Takes the code out of Markdown, leaving it on its lines.

import { blank, positionFinder, type Range, type SyntaxProblem } from './text.ts';

interface Fence {
  range: Range;
  marks: string;
  language: string;
}

const LANGUAGES = /^(?:|[cm]?[jt]sx?|javascript|typescript|node|nodejs|ecmascript|es6)$/i;

/** Marks that start a line, with a language and the rest of it, or marks that end one. */
const FENCE = /^[ \t]*(`{3,12}|~{3,})[ \t]*([\w+#-]*)(.*)|(?<![`\\])(`{3,12})(\w*)[ \t]*$/gm;
/** What Markdown's dialects put after the language. Anything else there is code. */
const ATTRIBUTES =
  /^(?:[ \t:]+(?:[\w-]+=(?:"[^"]*"|'[^']*'|[\w./-]+)|[\w/.-]+\.[cm]?[jt]sx?|showLineNumbers)|[ \t]*\{[\d, -]*\})*[ \t]*$/;
/** A block on one line. */
const INLINE = /^(\s*`{3,12}(?:(?:[jt]s|javascript|typescript)\s)?)(.*[^`\n\r])`{3,12}\s*$/i;

function fenceOf({
  0: whole,
  1: opening,
  2: word = '',
  3: rest = '',
  4: closing = '',
  5: after = '',
  index,
}: RegExpExecArray): Fence {
  const end = index + whole.length;
  if (opening === undefined) return { range: [index, end], marks: closing, language: after };
  if (ATTRIBUTES.test(rest)) return { range: [index, end], marks: opening, language: word };
  const language = LANGUAGES.test(word) && /^\s/.test(rest) ? word : '';
  const code = rest.length + (language === '' ? word.length : 0);
  return { range: [index, end - code], marks: opening, language };
}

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

  const fences = Array.from(text.matchAll(FENCE), fenceOf);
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
