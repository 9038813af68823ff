// Gives a page with an opaque origin what a page with an origin of its own gets from the browser.
//
// Wherever such a frame goes, the server sends only this script. It gets the page and the app's
// storage from the shell, and then writes the page into the document. So the page finds its storage
// at its first line, and a frame without the shell, which has the person's cookie, shows nothing.

import type { Opening } from '../../bridge.ts';
import { history, parent, URL } from '../../globals.ts';
import { ownUrl, realAddressOf, targetOf } from '../paths.ts';
import { ask } from './ask.ts';
import { provideClipboard } from './clipboard.ts';
import { keepElementsLoadable } from './elements.ts';
import { bridgedFetch } from './fetch.ts';
import { prepared } from './html.ts';
import { AS_PAGE, isDownload, save, takeOverNavigation, troubleOf } from './navigation.ts';
import { provideStorage } from './storage.ts';
import { FetchedRequest } from './xhr.ts';

const asText = (text: string) => new Blob([text], { type: 'text/plain' });

let version: string | null = null;

async function fetchPage(url: URL): Promise<Blob> {
  const response = await fetch(url, { headers: AS_PAGE });
  version = response.headers.get('runsdk-version');
  const trouble = await troubleOf(response);
  if (trouble) throw new Error(trouble);
  if (response.ok && isDownload(response)) {
    if (await save(response, '', true)) history.back();
    return asText('The file has been downloaded.');
  }
  if (response.redirected) history.replaceState(null, '', realAddressOf(new URL(response.url)));
  return response.blob();
}

/** Shows an image or a text as a browser shows one that it is sent to. */
async function htmlOf(content: Blob): Promise<string> {
  if (content.type.startsWith('text/html')) return content.text();
  const kind = /^(image|audio|video)\//.exec(content.type)?.[1];
  const element = document.createElement(kind === 'image' ? 'img' : (kind ?? 'pre'));
  if (kind) Object.assign(element, { src: URL.createObjectURL(content), controls: true });
  else element.textContent = await content.text();
  element.style.cssText = 'max-width: 100%; white-space: pre-wrap';
  return `<!doctype html><meta name="color-scheme" content="light dark">${element.outerHTML}`;
}

/** `start` is called before the first script of the page. A listener that is added earlier is lost. */
export async function loadThroughShell(start: (version: string | null) => void): Promise<void> {
  if (parent === window) return;
  // While the parser is at work, document.open() does nothing.
  const parsed = new Promise((resolve) => addEventListener('DOMContentLoaded', resolve));
  Object.assign(window, { fetch: bridgedFetch, XMLHttpRequest: FetchedRequest });
  navigator.sendBeacon = (address, body) => {
    fetch(address, { method: 'POST', body }).catch(() => {});
    return true;
  };
  provideClipboard();
  const url = ownUrl(location.href)!;
  const channel = new MessageChannel();
  const { storage, held } = await ask<Opening>({ open: targetOf(url) }, channel);
  if (storage) provideStorage(storage, channel.port1);
  const content =
    held ??
    (await fetchPage(url).catch((error: Error) =>
      asText(`This page did not load: ${error.message}`),
    ));
  const [first, rest] = await prepared(await htmlOf(content));
  await parsed;
  document.open();
  document.write(first);
  keepElementsLoadable();
  takeOverNavigation();
  start(version);
  document.write(rest);
  document.close();
}
