// Lets a stand-in act where the browser would, without getting in the way of the page's listeners.

/**
 * Runs `action` in place of the browser's default for `event`: after the page's last listener, unless
 * one has prevented the default. `action` returns false to leave the event to the browser.
 */
export function replaceDefault(event: Event, path: EventTarget[], action: () => boolean): void {
  const done = new AbortController();
  const last = event.bubbles ? path.at(-1) : path[0];
  const listener = (seen: Event) => {
    if (seen !== event || !(event.cancelBubble || event.currentTarget === last)) return;
    done.abort();
    if (!event.defaultPrevented && action()) event.preventDefault();
  };
  for (const node of path) node.addEventListener(event.type, listener, { signal: done.signal });
  setTimeout(() => done.abort());
}

/**
 * A script often downloads by clicking a link that is not in the page, and the window sees nothing.
 * `watch` gets such a click before it is dispatched. A click that a script makes up becomes one
 * whose default can be prevented.
 */
export function watchDetachedLinks(watch: (click: Event, link: HTMLAnchorElement) => void): void {
  for (const name of ['click', 'dispatchEvent'] as const) {
    const method = HTMLElement.prototype[name] as (event?: Event) => boolean;
    HTMLAnchorElement.prototype[name] = function (this: HTMLAnchorElement, event?: Event) {
      const isSeen = this.isConnected && (!event || event.cancelable);
      if (isSeen || (event && event.type !== 'click')) return method.call(this, event);
      const click = new MouseEvent('click', {
        cancelable: true,
        bubbles: this.isConnected && event?.bubbles,
      });
      if (!this.isConnected) watch(click, this);
      return EventTarget.prototype.dispatchEvent.call(this, click);
    };
  }
}
