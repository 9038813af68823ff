// Tells the person, below the bar, what the app's frame cannot do.

import { byId, type Child, fill, h } from '../dom.ts';
import { button } from '../widgets.ts';

const view = h('div', { role: 'status' });

function show(text: Child, control?: Child): void {
  if (!view.isConnected) byId('news').append(view);
  const dismiss = button('Dismiss', () => fill(view));
  fill(view, h('div', 'notice warn', h('div', {}, text), control, dismiss));
}

export const explainFallback = (reason: string): void =>
  show([h('b', {}, reason), ' The app runs in a plainer frame, which may have other stored data.']);

/** The address is shown as text and not as a link, since it could carry the app's data away. */
export function explainLeaving(frame: HTMLIFrameElement): void {
  const heading = () => h('b', {}, 'An app cannot open other sites.');
  addEventListener('message', ({ source, data }: MessageEvent<Record<string, unknown> | null>) => {
    if (source === frame.contentWindow && typeof data?.outside === 'string')
      show([heading(), ' The link leads to ', h('code', {}, data.outside.slice(0, 300))]);
  });
  addEventListener('securitypolicyviolation', ({ effectiveDirective, blockedURI }) => {
    // This is how an opaque frame goes to a page of its own by an absolute path.
    const isOwn = URL.parse(blockedURI)?.origin === new URL(frame.src).origin;
    if (effectiveDirective !== 'frame-src' || isOwn) return;
    show(
      [heading(), ' Its page tried to go to one.'],
      button('Reload the app', () => location.reload()),
    );
  });
}
