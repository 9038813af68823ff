// A page has no other tabs, and cannot leave its app.

import { Element, origin, parent, URL } from '../globals.ts';
import { download, isMadeInPage } from './downloads.ts';

const linkOf = (event: Event) =>
  event.composedPath().find((node) => node instanceof HTMLAnchorElement && node.href) as
    HTMLAnchorElement | undefined;

/** Keeps the page in place, since the browser would put an error page there, and tells the shell. */
export function explainOutsideLinks(): void {
  addEventListener('click', (event) => {
    const link = linkOf(event);
    if (!link || event.defaultPrevented || link.host === location.host) return;
    if (['blob:', 'data:', 'javascript:'].includes(link.protocol)) return;
    event.preventDefault();
    parent.postMessage({ outside: link.href }, '*');
  });
}

/** Shows in the frame what a page would show in another tab. */
export function openInFrame(): void {
  const retarget = (element: unknown, name = 'target') => {
    if (element instanceof Element && element.hasAttribute(name))
      element.setAttribute(name, '_self');
    document.querySelector('base[target]')?.removeAttribute('target');
  };
  addEventListener('click', (event) => retarget(linkOf(event)), true);
  addEventListener(
    'submit',
    ({ target, submitter }) => {
      retarget(target);
      retarget(submitter, 'formtarget');
    },
    true,
  );
  window.open = (address) => {
    const url = address ? URL.parse(address, document.baseURI) : null;
    if (url && isMadeInPage(url.href)) download(url.href);
    else if (url?.origin === origin) location.assign(url);
    else if (url) parent.postMessage({ outside: url.href }, '*');
    return null;
  };
}
