// Finds the author's own files and lines in what a browser says of an error.

export interface Source {
  file: string;
  line?: number;
}

/** A frame in the words of V8, or of Firefox and Safari. */
const FRAME =
  /^(?:\s+at (?:async )?(?:(.*?) \()?|(?:async\*)?([^@\s]*)@)(https?:.*?):(\d+):\d+\)?$/;

/** Returns the app's path for a URL, without the ticket of a frame. Another site's URL has none. */
export function pathOf(address: string): string | undefined {
  const url = URL.parse(address);
  if (url?.host !== location.host) return undefined;
  const path = origin === 'null' ? url.pathname.replace(/^\/frames\/[^/]*/, '') : url.pathname;
  try {
    return decodeURI(path);
  } catch {
    return path;
  }
}

/** Make this while the server's script is running, since that script has moved the page's lines. */
export class Sources {
  readonly #page = pathOf(location.href);
  readonly #addedLines = (document.currentScript?.textContent ?? '').split('\n').length - 1;

  at(address: string, line: number): Source | undefined {
    const file = pathOf(address);
    const own = file === this.#page ? line - this.#addedLines : line;
    return file === undefined ? undefined : { file, line: own > 0 ? own : undefined };
  }

  /** Returns the innermost frame in the app's files, and the text of them all if there are several. */
  inStack(stack: unknown): (Source & { stack?: string }) | undefined {
    const frames = [];
    for (const text of typeof stack === 'string' ? stack.split('\n', 50) : []) {
      const [, inV8, inOthers, address = '', line] = FRAME.exec(text.slice(0, 1000)) ?? [];
      // Firefox counts the lines of an attribute such as onclick from the attribute.
      const isInAttribute = line === '1' && /^on[a-z]+$/.test(inOthers ?? '');
      const source = this.at(address, isInAttribute ? 0 : Number(line));
      if (source) frames.push({ source, name: inV8 ?? inOthers });
    }
    const lines = frames.map(({ source: { file, line }, name }) => {
      const place = `public${file.replace(/\/$/, '/index.html')}${line ? `:${line}` : ''}`;
      return name ? `at ${name} (${place})` : `at ${place}`;
    });
    return frames[0] && { ...frames[0].source, stack: lines[1] && lines.join('\n') };
  }
}
