// Says in a customer's words why a formula cannot be read.

import { type Layer, positionFinder } from '../source/text.ts';
import { tools } from './lent.ts';

type Advice = string | ((found: string) => string);

const MAX_SOURCE = 20_000;
const TEXT_OR_COMMENT =
  /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[^]|[^`\\])*`|\/\/.*|\/\*[^]*?\*\//g;
const INVISIBLE_SIGN = /[\u00ad\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069]/g;
/** The reserved words that a column is likely to be called. */
const RESERVED =
  /^(?:class|case|default|delete|export|import|in|new|return|switch|function|var|for|do|break)$/;
const SIGNS: Record<string, string> = {
  '×': '*',
  '·': '*',
  '∙': '*',
  '⋅': '*',
  '∗': '*',
  '✕': '*',
  '÷': '/',
  '∕': '/',
  '⁄': '/',
  '−': '-',
  '–': '-',
  '—': '-',
  '‐': '-',
  '‑': '-',
  '≤': '<=',
  '≥': '>=',
  '≠': '!=',
  '<>': '!=',
  '=<': '<=',
  '²': '** 2',
  '³': '** 3',
};
const WORDS: Record<string, string> = { and: '&&', or: '||', not: '!', mod: '%', x: '*' };

export const PERCENT =
  'A % sign does not mean percent here. Write 0.1 for 10%, or divide by 100, as in rate / 100';
export const CURRENCY = 'Write an amount without a currency sign, as in 5.99';
export const DIGITS =
  'Write a number with a point for decimals and nothing between the thousands, as in 1500.25';
export const COLON =
  'A : does not fit here. To divide, write /. To list values, put a comma between them';
export const BRACKETS = 'Write a field without brackets around it, and use ( ) to group';
export const COMPARING = 'To compare two values, write == instead of =';
export const INVISIBLE =
  'There is an invisible character here, which may have come with pasted text. Delete it, or type this part again';

export const writeInstead = (found: string, better: string): string =>
  `Write ${better} instead of ${found}`;

export function adviceOnWord(word: string): string | undefined {
  const sign = Object.hasOwn(WORDS, word.toLowerCase()) ? WORDS[word.toLowerCase()] : undefined;
  return sign && writeInstead(word, sign);
}

export const howToName = (field: string): string =>
  `Write input[${JSON.stringify(field)}] to use the field "${field}"`;

/**
 * Each pattern is tried on the source without its texts and comments. The first listed wins a tie.
 * They are made only when needed, since that takes milliseconds.
 */
const mistakes = (): [RegExp, Advice][] => [
  [/(?<=^\s*)=/g, 'A formula needs no = at its start. Leave it out'],
  [/(?<![=!<>])=(?=\s*$)/g, 'A formula needs no = at its end. Leave it out'],
  [/(?<=\d),0\d/g, DIGITS],
  [/=!(?!=)(?<=[\w)]\s*[-+*/].*)/g, writeInstead('=!', '!=')],
  [INVISIBLE_SIGN, INVISIBLE],
  [
    /[\u2018-\u201f\u00ab\u00bb\u00b4]/g,
    (found) => `${found} is a curly quote. Put text in straight quotes, as in "paid"`,
  ],
  [
    new RegExp(Object.keys(SIGNS).join('|'), 'g'),
    (found) => writeInstead(found, SIGNS[found] ?? ''),
  ],
  [/[\uff01-\uff5e]/g, (found) => writeInstead(found, found.normalize('NFKC'))],
  [/%(?=\s*(?:$|[)\]*/,;:?<>=%]|of\b))/g, PERCENT],
  [/(?!\$)\p{Sc}|(?<![\w$])\$(?=\s*\d)|(?<=\d\s*)\$(?![\w{])/gu, CURRENCY],
  [
    /(?<![\w$.])\d+(?:[\s'\u2019]\d{3}(?!\d)|\.\d+\.\d)|(?<=\b(?:const|let|var)\b[^;\n(]*)\b\d+,\d/g,
    DIGITS,
  ],
  [
    /(?<=\bIF\b.*)\bTHEN\b|\bIF\b(?=.*\bTHEN\b)/gi,
    'Write IF(condition, value if true, value if false)',
  ],
  [
    /(?<=[\w)"]\s+)(?:and|or|mod|x)(?=\s+[\w("!-])|(?<![\w$.])not(?=\s+\w)/gi,
    (found) => adviceOnWord(found) ?? '',
  ],
  [
    /(?<=(?<!\bfor\s*)\((?:[^(){};]|\([^()]*\))*);/g,
    'Separate the values of a function with a comma, as in ROUND(price, 2)',
  ],
  [
    /(?<![\w$.])(?:if|If)(?=\s*\((?:[^()]|\([^()]*\))*,)/g,
    'Write IF in capitals, as in IF(condition, value if true, value if false)',
  ],
  [/\{\{\s*[\p{L}\d_]+\s*\}\}/gu, BRACKETS],
  [/(?<=(?:&&|\|\|)\s*)[<>=]/g, 'Name the value again in each comparison, as in x > 1 && x < 5'],
  [/(?<=[<>!=])\s+=/g, 'Write the two signs of a comparison without a space between them'],
  [
    /(?<![\w$.])\d+(?:\.\d+)?(?![\d.]|e[-+]?\d|[box_]\w|n\b)\p{L}+/giu,
    (found) =>
      `${found} is neither a number nor a name. To multiply, write * between the two parts`,
  ],
];

export const canNameVariable = (field: string): boolean =>
  /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(field) && !RESERVED.test(field);

/** Gives the offset of a field that cannot be written as a name, but is. */
function findBareField(text: string, field: string): number {
  if (canNameVariable(field) || !/\p{L}/u.test(field)) return -1;
  const pattern = field
    .replace(/[^\p{L}\d\s]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16) ?? ''}}`)
    .replace(/\s+/g, '\\s+');
  return text.search(
    new RegExp(
      `[[{]?(?<![\\p{L}\\d_.])${pattern}(?![\\p{L}\\d_])`,
      RESERVED.test(field) ? 'u' : 'iu',
    ),
  );
}

/** Finds the first field that is written without `input["..."]`, though its name needs that. */
export function firstBareField(
  text: string,
  fields: Iterable<string>,
): [number, string] | undefined {
  const found = Array.from(fields, (field): [number, string] => [
    findBareField(text, field),
    field,
  ]);
  return found
    .filter(([offset]) => offset >= 0)
    .sort((a, b) => a[0] - b[0] || b[1].length - a[1].length)[0];
}

function findUnpaired(text: string): [number, string] | undefined {
  const quote = text.replace(/""/g, '  ').search(/(?<!_)["'`](?!_)/);
  if (quote >= 0) return [quote, 'This text has no closing quote'];
  const open: number[] = [];
  for (const { 0: sign, index } of text.matchAll(/[()]/g)) {
    if (sign === '(') open.push(index);
    else if (open.pop() === undefined) return [index, 'This ) has no ( before it'];
  }
  return open.length > 0 ? [open.at(-1) ?? 0, 'This ( is never closed. Add a )'] : undefined;
}

/** `rest` is the line from the place of the error on. */
function reword(message: string, rest: string): string {
  if (/^Invalid left-hand side|^Assigning to rvalue/.test(message)) return COMPARING;
  if (message.startsWith('Unexpected end of input'))
    return 'The formula ends before it is complete';
  if (/^Unexpected (?:identifier|number|string)|^missing \) after/.test(message))
    return 'An operator such as + or * is missing between two values here';
  if (rest.startsWith(':')) return COLON;
  const sign = /^Unexpected token '(.+?)'|^Invalid or unexpected/.exec(message);
  return sign
    ? `${sign[1] ?? rest.slice(0, 1)} does not fit here. A value or an operator may be missing, or be one too many`
    : message;
}

const refusal = (source: string, offset: number, message: string): Error =>
  tools.runtimeError('SYNTAX_ERROR', message, positionFinder(source)(offset));

/** Blanks out comments and texts. A text keeps its quotes, so that it still looks like a value. */
function signsOf(source: string): string {
  return source.replace(TEXT_OR_COMMENT, (found) =>
    found.startsWith('/') ? found.replace(/./g, ' ') : `"${found.slice(1, -1).replace(/./g, '_')}"`,
  );
}

/** Refuses `{{qty}}`, and invalid TypeScript that the readers of TypeScript have let pass. */
export function refuseMisread(source: string, layers: Layer[], fields: string[]): void {
  const template = signsOf(source).search(/(?<=^\s*)\{\{[^{}]*\}\}/m);
  if (template >= 0) throw refusal(source, template, BRACKETS);
  for (const layer of layers) {
    if (layer.kind === 'mapped') {
      // TypeScript's own compiler takes some of these for spaces.
      const offset = signsOf(source).search(INVISIBLE_SIGN);
      if (offset >= 0) throw refusal(source, offset, INVISIBLE);
    } else if (layer.kind === 'stripped') {
      // sucrase drops the second half of `SUM(a:b)` and `(total : 2)` as a type.
      const types = Array.from(
        signsOf(layer.source).matchAll(/:\s*([^\s,()]+)/g),
        ([, type = '']) => type,
      );
      if (!types.some((type) => /^\d/.test(type) || fields.includes(type))) continue;
      const strictly = tools.compileTypes(layer.source);
      if ('message' in strictly) throw tools.runtimeError('SYNTAX_ERROR', COLON, strictly.position);
    }
  }
}

/** Takes the error that reading the source has thrown. */
export function explainSyntax(error: Error, source: string, fields: string[]): Error {
  const position = tools.positionOf(error);
  if (position === undefined || source.length > MAX_SOURCE) return error;
  const text = signsOf(source);
  const found: [offset: number, advice: string][] = [];
  const bare = firstBareField(text, fields);
  if (bare) found.push([bare[0], howToName(bare[1])]);
  for (const [pattern, advice] of mistakes()) {
    for (const { 0: sign, index } of text.matchAll(pattern))
      found.push([index, typeof advice === 'string' ? advice : advice(sign)]);
  }
  const positionOf = positionFinder(source);
  // A parser may notice a mistake only on the next line, but never before it.
  const near = found
    .sort((a, b) => a[0] - b[0])
    .filter(([offset]) => [0, 1].includes(position[0] - positionOf(offset)[0]));
  const best = near[0] ?? findUnpaired(text);
  if (best) return refusal(source, best[0], best[1]);
  const rest = source.split(/\r\n|[\n\r]/)[position[0] - 1]?.slice(position[1] - 1) ?? '';
  return tools.runtimeError('SYNTAX_ERROR', reword(error.message, rest), position);
}
