// Gives a page with an opaque origin what a page with an origin of its own gets from the browser.

import { bridgedFetch } from './bridged_fetch.ts';

/** Call this before anything that wraps fetch. */
export function standInForOrigin() {
  window.fetch = bridgedFetch;
}
