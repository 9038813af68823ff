// For a link with the attribute `download`, Chromium leaves out the partitioned cookie of a frame.
// So the page fetches the file, and downloads it from a Blob.

import { replaceDefault, watchDetachedLinks } from './clicks.ts';
import { fileNameOf } from './file_names.ts';

// A page may have variables of its own with these names.
const { alert } = window;

async function download({ href, download: suggested }: HTMLAnchorElement): Promise<void> {
  const response = await fetch(href);
  if (!response.ok) return alert(`The download failed with the status ${response.status}.`);
  const link = Object.assign(document.createElement('a'), {
    href: URL.createObjectURL(await response.blob()),
    download: fileNameOf(response, suggested),
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function onClick(event: Event, path = event.composedPath()): void {
  const link = path.find((node) => node instanceof HTMLAnchorElement);
  if (!link) return;
  replaceDefault(event, path, () => {
    if (!link.hasAttribute('download') || link.host !== location.host) return false;
    download(link).catch((error: Error) => alert(`The download failed: ${error.message}`));
    return true;
  });
}

export function downloadWithCookie(): void {
  addEventListener('click', onClick, true);
  watchDetachedLinks((click, link) => onClick(click, [link]));
}
