// Keeps the shell's address, /apps/NAME#/PATH, and its title in step with the page in the frame.

import { visibleText } from '../dom.ts';

const LONGEST_PATH = 8000;
// Stands for the app while a path is resolved.
const APP = 'http://app';

/** Returns the path with its query and fragment, or nothing if `text` does not stay in the app. */
function pathIn(text: unknown): string | undefined {
  if (typeof text !== 'string' || !text.startsWith('/') || text.length > LONGEST_PATH) return;
  const path = new URL(APP + text).href.slice(APP.length);
  return /^\/(\/|\.runsdk\/)/.test(path) ? undefined : path;
}

function pathInAddress(): string {
  const path = pathIn(location.hash.slice(1)) ?? '/';
  // Any site can link here, and a GET of the API may act. A link cannot set the entry's state.
  return path.startsWith('/api/') && history.state !== path ? '/' : path;
}

/** Points the frame at the page that the address names. Its `data-root` goes before each path. */
export function followFrame(frame: HTMLIFrameElement, name: string): void {
  const { root = '' } = frame.dataset;
  frame.src = root + pathInAddress();
  addEventListener('hashchange', () =>
    frame.contentWindow?.location.replace(root + pathInAddress()),
  );
  addEventListener('message', ({ source, data }: MessageEvent<Record<string, unknown> | null>) => {
    const path = source === frame.contentWindow ? pathIn(data?.place) : undefined;
    if (path === undefined) return;
    const title = typeof data?.title === 'string' ? visibleText(data.title.slice(0, 200)) : '';
    document.title = [title, name, 'runsdk'].filter(Boolean).join(' · ');
    if (history.state !== path)
      history.replaceState(path, '', path === '/' ? location.pathname : `#${path}`);
  });
}
