// Saves a file for the page of an app.

import { h } from '../dom.ts';

export function download(content: Blob, name: string): void {
  // The URL has the inbox's origin, so it must never be shown as a page.
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
