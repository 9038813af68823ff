// `styleText` of Node's `util`.

import { wrongValue } from '../bytes/errors.ts';
import { checkType } from './checks.ts';

type Codes = [open: number | string, close: number];

function codesOf(style: string): Codes {
  const colors = kit.inspector.inspect.colors as unknown as Record<string, Codes>;
  if (Object.hasOwn(colors, style)) return colors[style] as Codes;
  if (!String(style).startsWith('#')) {
    const known = Object.getOwnPropertyNames(colors).map((key) => `'${key}'`);
    throw wrongValue('format', style, `must be one of: ${known.join(', ')}`);
  }
  if (!/^#(?:[\da-f]{3}){1,2}$/i.test(style))
    throw wrongValue('format', style, 'must be a valid hex color (#RGB or #RRGGBB)');
  const digits = style.length === 4 ? style.slice(1).replace(/./g, '$&$&') : style.slice(1);
  return [`38;2;${Uint8Array.fromHex(digits).join(';')}`, 39];
}

/** Bold and dim share this closing code, so opening one of them does not end the other. */
const NORMAL_WEIGHT = 22;

/** A run's logs are no terminal, so the text stays plain unless `validateStream` is false. */
export function styleText(
  format: string | string[],
  text: string,
  { validateStream = true } = {},
): string {
  checkType(text, 'text', 'string');
  checkType(validateStream, 'options.validateStream', 'boolean');
  const styles = [format].flat().filter((style) => style !== 'none');
  const codes = styles.map(codesOf);
  if (validateStream) return text;
  let [before, inner, after] = ['', text, ''];
  for (const [open, close] of codes) {
    const [opening, closing] = [`\x1b[${open}m`, `\x1b[${close}m`];
    // Where a style inside the text ends, this style starts again.
    inner = inner.replaceAll(closing, (_, at: number, whole: string) => {
      if (at + closing.length === whole.length) return closing;
      return close === NORMAL_WEIGHT ? closing + opening : opening;
    });
    before += opening;
    after = closing + after;
  }
  return before + inner + after;
}
