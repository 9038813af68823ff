// Prepares the HTML of a page for the frame. The parser loads scripts and style sheets before any
// observer sees them, so their addresses are replaced in the text.

import { Map } from '../../globals.ts';
import { PREFIX } from '../paths.ts';
import { loadable, SOURCES, syntaxOf, withFileAddresses } from './addresses.ts';

/** A comment, or a start tag. A tag that does not end takes the rest of the text, as in a browser. */
const TOKEN = /<!-{2}[^]*?(?:-->|$)|<([a-z][^\s/>]*)((?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*)>?/gi;
const ATTRIBUTE = /([^\s/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?/g;
const HOLDS_TEXT = ['script', 'style', 'textarea', 'title'];

/** In a written document, Firefox counts a script's lines from the top, and others from the script. */
export const COUNTS_FROM_TOP = 'mozInnerScreenX' in window;

type Piece = string | Promise<string>;

interface ImportMap {
  imports?: Record<string, string>;
}

/** Makes `import '/x.js'` reach the app's file, and keeps the page's own map. */
function importMap({ imports = {}, ...rest }: ImportMap = {}): string {
  const own = Object.entries(imports).map(([name, to]) => [name, withFileAddresses(to, 'url')]);
  const root = `${PREFIX}/`;
  const all = [['/', root], [root, root], ...own];
  return JSON.stringify({ ...rest, imports: Object.fromEntries(all) as unknown });
}

function attributesIn(text: string): Map<string, string> {
  return new Map(
    [...text.matchAll(ATTRIBUTE)].map(([, name, ...values]) => [
      name!.toLowerCase(),
      values.join(''),
    ]),
  );
}

async function startTag(tag: string, text: string): Promise<string> {
  const sources = SOURCES.get(tag) ?? [];
  const given = attributesIn(text);
  const values = new Map<string, string>();
  for (const name of sources.filter((one) => given.has(one))) {
    const value = given.get(name)!;
    // An image of the server module does not hold up the page. elements.ts loads it.
    const isNeededNow = tag === 'script' || /stylesheet/i.test(given.get('rel') ?? '');
    values.set(
      name,
      isNeededNow
        ? await loadable(value.replaceAll('&amp;', '&'), 'url', [])
        : withFileAddresses(value, syntaxOf(name)),
    );
  }
  const attributes = text.replace(ATTRIBUTE, (all, name: string) => {
    const value = values.get(name.toLowerCase());
    return value === undefined ? all : `${name}="${value.replaceAll('"', '&quot;')}"`;
  });
  const needsCors = /^(img|script|link)$/.test(tag) && values.size > 0 && !given.has('crossorigin');
  return `<${tag}${needsCors ? ' crossorigin=""' : ''}${attributes}>`;
}

const lineFeedsIn = (text: string) => text.replace(/[^\n]+/g, '');

/** Gives the text up to the first place where a script may stand, and the rest. */
export async function prepared(html: string): Promise<[string, string]> {
  const doctype = /^(?:\s|<!-{2}(?:(?!-->)[^])*-->)*<!doctype[^>]*>/i.exec(html)?.[0] ?? '';
  const pieces: Piece[] = [];
  let map = `<script type="importmap">${importMap()}</script>`;
  let done = doctype.length;
  const tokens = new RegExp(TOKEN);
  for (let token; (token = tokens.exec(html));) {
    const tag = token[1]?.toLowerCase() ?? '';
    const attributes = token[2] ?? '';
    if (SOURCES.has(tag)) {
      pieces.push(html.slice(done, token.index), startTag(tag, attributes));
      done = tokens.lastIndex;
    }
    if (!HOLDS_TEXT.includes(tag) || (tag === 'title' && attributes.endsWith('/'))) continue;
    const endTag = new RegExp(`</${tag}|$`, 'gi');
    const start = (endTag.lastIndex = tokens.lastIndex);
    tokens.lastIndex = endTag.exec(html)!.index;
    let text = html.slice(start, tokens.lastIndex);
    const type = attributesIn(attributes).get('type') ?? '';
    if (tag === 'style') {
      text = withFileAddresses(text, 'css');
    } else if (tag === 'script' && type === 'importmap') {
      try {
        text = importMap(JSON.parse(text) as ImportMap) + lineFeedsIn(text);
        map = '';
      } catch {
        // The browser reports what is wrong with it.
      }
    } else if (tag === 'script' && text && /^(module|\w+\/javascript|)$/i.test(type)) {
      // So that an error names the page and its line.
      const page = location.origin + location.pathname;
      if (!COUNTS_FROM_TOP)
        text = `${lineFeedsIn(html.slice(0, start))}${text}\n//# sourceURL=${page}`;
    }
    pieces.push(html.slice(done, start), text);
    done = tokens.lastIndex;
  }
  pieces.push(html.slice(done));
  return [doctype + map, (await Promise.all(pieces.map(async (piece) => piece))).join('')];
}
