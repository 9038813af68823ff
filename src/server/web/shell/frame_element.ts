// The element in which an app runs.

import { byId, h } from '../dom.ts';

/**
 * Returns the frame with these attributes, and with no page yet.
 *
 * After a reload, Chromium's back button can move only a frame that is in the shell's HTML. But a
 * browser may fill such a frame from the history before the shell is ready: Chromium does when it
 * returns to the shell, and Firefox also on a reload. Then the app gets a new frame.
 */
export function frameElement(attributes: Record<string, string>): HTMLIFrameElement {
  const [arrival] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  let frame = byId('app').querySelector('iframe')!;
  if (!('chrome' in window) || arrival?.type === 'back_forward') {
    frame = h('iframe');
    byId('app').replaceChildren(frame);
  }
  for (const [name, value] of Object.entries(attributes)) frame.setAttribute(name, value);
  frame.hidden = false;
  return frame;
}
