// The page fetches what a link downloads, and the shell saves it. Left to itself, Chromium would send
// no partitioned cookie for such a link, and Firefox would refuse a Blob under the shell's policy.

import { alert, parent } from '../globals.ts';
import { replaceDefault, watchDetachedLinks } from './clicks.ts';
import { fileNameOf } from './file_names.ts';

/** The shell's policy does not let the frame show such a URL, so it is always downloaded. */
export const isMadeInPage = (url: string): boolean => /^(blob|data):/.test(url);

export function download(url: string, suggested = ''): void {
  const save = async () => {
    const response = await window.fetch(url);
    if (!response.ok) throw new Error(`the status is ${response.status}`);
    parent.postMessage({ save: await response.blob(), name: fileNameOf(response, suggested) }, '*');
  };
  save().catch((error: Error) => alert(`The download failed: ${error.message}`));
}

function onClick(event: Event, path = event.composedPath()): void {
  const link = path.find((node) => node instanceof HTMLAnchorElement);
  if (!link) return;
  replaceDefault(event, path, () => {
    const isOwnFile = link.hasAttribute('download') && link.host === location.host;
    if (!isOwnFile && !isMadeInPage(link.href)) return false;
    download(link.href, link.download);
    return true;
  });
}

export function takeOverDownloads(): void {
  addEventListener('click', onClick, true);
  watchDetachedLinks((click, link) => onClick(click, [link]));
}
