// Tells the shell which page the frame shows, for the tab's address and title.

import { parent } from '../globals.ts';
import { pathOfPage } from './paths.ts';

export function reportPlace(): void {
  let last = '';
  const report = () => {
    const now = { place: pathOfPage() + location.search + location.hash, title: document.title };
    if (JSON.stringify(now) !== last) parent.postMessage(now, '*');
    last = JSON.stringify(now);
  };
  for (const method of ['pushState', 'replaceState'] as const) {
    const change = history[method].bind(history);
    history[method] = (...args) => {
      change(...args);
      report();
    };
  }
  for (const type of ['popstate', 'hashchange']) addEventListener(type, report);
  addEventListener('DOMContentLoaded', () => {
    report();
    const changes = { subtree: true, childList: true, characterData: true };
    new MutationObserver(report).observe(document.querySelector('title') ?? document.head, changes);
  });
  report();
}
