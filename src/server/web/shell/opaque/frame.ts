// The frame with an opaque origin, and the answers to its messages, of which none is trusted.

import type { Message, Opening, Page } from '../../bridge.ts';
import { download } from '../download.ts';
import { frameElement } from '../frame_element.ts';
import { keepLease } from './lease.ts';
import { pass } from './requests.ts';
import { keepStorage } from './storage.ts';

/** A page that leaves for a download again this soon does so by itself, and would go on for ever. */
const LOOP_MS = 2000;

/** Prepares the frame. */
export function opaqueFrame(name: string, ticket: string): HTMLIFrameElement {
  const app = { name, id: ticket.split('.')[0] ?? '' };
  const prefix = `/frames/${ticket}`;
  const frame = frameElement({
    title: name,
    sandbox: 'allow-scripts allow-forms allow-modals allow-pointer-lock',
    // Only * matches an opaque origin.
    allow: 'clipboard-write *; fullscreen *; autoplay *',
    'data-root': prefix,
  });
  const freshenLease = keepLease(`/apps/${name}/frames/${ticket}`);
  const storage = keepStorage(app.id).catch(reportError);
  let held: Page | undefined;
  let leftAt = 0;

  async function open(target: string, port: MessagePort): Promise<Opening> {
    const content = held?.target === target ? held.content : undefined;
    held = undefined;
    const [connect] = await Promise.all([storage, freshenLease()]);
    return { storage: connect?.(port), held: content };
  }

  async function answer(message: Message, port: MessagePort): Promise<unknown> {
    if ('target' in message) return pass(app, message);
    if ('open' in message) return open(message.open, port);
    if ('hold' in message) return void (held = message.hold);
    // The frame may not download by itself, so that no download can be a request to another server.
    download(message.save, String(message.name));
    if (!message.hasLeftPage) return true;
    const isLoop = Date.now() - leftAt < LOOP_MS;
    leftAt = Date.now();
    return !isLoop;
  }

  addEventListener('message', ({ source, data, ports: [port] }: MessageEvent<Message>) => {
    const isOurs = ['target', 'open', 'hold', 'save'].some((key) => key in Object(data));
    if (source !== frame.contentWindow || !port || !isOurs) return;
    void answer(data, port)
      .catch((error: Error) => ({ error: error.message }))
      .then((result) => port.postMessage(result));
  });

  // No script can catch `location = '/x'`. But the shell's policy refuses that address, and names it.
  addEventListener('securitypolicyviolation', ({ effectiveDirective, blockedURI }) => {
    const url = URL.parse(blockedURI);
    if (effectiveDirective !== 'frame-src' || url?.origin !== location.origin) return;
    // This is a page of the frame before the shell was reloaded, which the history has kept.
    const path = url.pathname.replace(/^\/frames\/[^/]+(?=\/)/, '');
    frame.contentWindow?.location.replace(prefix + path + url.search);
  });
  return frame;
}
