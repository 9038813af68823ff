// Finds the author's own files and lines in what a browser says of an error.

import { origin, URL } from '../globals.ts';
import { COUNTS_FROM_TOP } from './opaque/html.ts';

export interface Source {
  file: string;
  line?: number;
}

/** A frame in the words of V8, or of Firefox and Safari. */
const FRAME =
  /^(?:\s+at (?:async )?(?:(.*?) \()?|(?:async\*)?([^@\s]*)@)(https?:.*?):(\d+):\d+\)?$/;

/** Firefox adds this to the URL of a page, for a script that the opaque frame's loader wrote. */
const WRITTEN_SCRIPT = / line \d+ > .*$/;

/** Returns the app's path for a URL, without the ticket of a frame. Another site's URL has none. */
export function pathOf(address: string): string | undefined {
  const url = URL.parse(address.replace(WRITTEN_SCRIPT, ''));
  if (url?.host !== location.host) return undefined;
  const path = origin === 'null' ? url.pathname.replace(/^\/frames\/[^/]*/, '') : url.pathname;
  try {
    return decodeURI(path);
  } catch {
    return path;
  }
}

export const isPage = (file: string): boolean => !/\.m?js$/.test(file);

/** The script that the server adds to each page is no source. */
export function sourceAt(address: string, line: number): Source | undefined {
  const file = pathOf(address);
  if (file === undefined || file.startsWith('/.runsdk/')) return undefined;
  // Firefox gives the first line of a written document the number 2.
  const isShifted = origin === 'null' && COUNTS_FROM_TOP && isPage(file);
  return { file, line: Math.max(isShifted ? line - 1 : line, 0) || undefined };
}

/** Returns the innermost frame in the app's files, and the text of them all if there are several. */
export function sourceInStack(stack: unknown): (Source & { stack?: string }) | undefined {
  const frames = [];
  for (const text of typeof stack === 'string' ? stack.split('\n', 50) : []) {
    const [, inV8, inOthers, address = '', line] = FRAME.exec(text.slice(0, 1000)) ?? [];
    // Firefox counts the lines of an attribute such as onclick from the attribute.
    const isInAttribute = line === '1' && /^on[a-z]+$/.test(inOthers ?? '');
    const source = sourceAt(address, isInAttribute ? 0 : Number(line));
    if (source) frames.push({ source, name: inV8 ?? inOthers });
  }
  const lines = frames.map(({ source: { file, line }, name }) => {
    const place = `public${file.replace(/\/$/, '/index.html')}${line ? `:${line}` : ''}`;
    return name ? `at ${name} (${place})` : `at ${place}`;
  });
  return frames[0] && { ...frames[0].source, stack: lines[1] && lines.join('\n') };
}
