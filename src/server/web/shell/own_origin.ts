// The frame on an app's own origin. The inbox's cookie does not go there, so the shell hands over a pass.

import { download } from './download.ts';
import { frameElement } from './frame_element.ts';
import { keepStorage } from './opaque/storage.ts';

const SANDBOX =
  'allow-scripts allow-same-origin allow-forms allow-modals allow-downloads allow-pointer-lock';
// Reading the clipboard is left out: the browser would ask once, in the server's name, for all apps.
const FEATURES = 'clipboard-write; fullscreen; autoplay';
const RENEW_AFTER_MS = 5 * 60_000;
const TIMEOUT_MS = 15_000;

const { appOrigin = '', appId = '' } = document.body.dataset;
let renewedAt = 0;

const askAppOrigin = (init?: RequestInit) =>
  fetch(`${appOrigin}/.runsdk/pass`, {
    credentials: 'include',
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...init,
  });

const succeeds = (asked: Promise<Response>) =>
  asked.then(
    ({ ok }) => ok,
    () => false,
  );

/** Ties the app's origin to the browser's current session. Returns whether that worked. */
export async function renewPass(): Promise<boolean> {
  if (!appOrigin) return false;
  const handOver = async () => {
    const response = await fetch(`/apps/${location.pathname.split('/')[2]}/pass`, {
      method: 'POST',
      headers: { 'runsdk-app': appId },
    });
    if (!response.ok) return response;
    const { pass } = (await response.json()) as { pass: string };
    return askAppOrigin({ method: 'POST', body: pass });
  };
  const isRenewed = await succeeds(handOver());
  if (isRenewed) renewedAt = Date.now();
  return isRenewed;
}

function keepPass(): void {
  // The person may have signed in again in another tab.
  const renew = () => void (document.hidden || renewPass());
  addEventListener('focus', renew);
  document.addEventListener('visibilitychange', renew);
  // It looks at the clock, because timers stand still while a computer sleeps.
  setInterval(() => void (Date.now() - renewedAt > RENEW_AFTER_MS && renewPass()), 10_000);
}

/** Serves web/app/own_storage.ts, for a browser that denies the frame its storage. */
async function lendStorage(frame: HTMLIFrameElement): Promise<void> {
  const connect = await keepStorage(appId);
  const { localStorage, sessionStorage } = connect(new MessageChannel().port1);
  frame.contentWindow!.name = JSON.stringify([[...localStorage], [...sessionStorage]]);
  addEventListener(
    'message',
    ({ source, data, ports: [port] }: MessageEvent<Record<string, unknown> | null>) => {
      if (source === frame.contentWindow && data?.storage === true)
        port?.postMessage(connect(port));
    },
  );
}

/** Serves web/app/downloads.ts. */
function saveDownloads(frame: HTMLIFrameElement): void {
  addEventListener('message', ({ source, data }: MessageEvent<Record<string, unknown> | null>) => {
    if (source === frame.contentWindow && data?.save instanceof Blob)
      download(data.save, String(data.name));
  });
}

/**
 * Prepares the frame. Returns nothing if the app has no origin of
 * its own, or if this browser cannot use it. In that case `explain` gets the reason.
 */
export async function ownFrame(
  name: string,
  explain: (reason: string) => void,
): Promise<HTMLIFrameElement | undefined> {
  if (!appOrigin) return;
  const hosts = new URL(appOrigin).hostname.replace(appId, '*');
  if (!(await renewPass())) return void explain(`This browser cannot reach ${hosts}.`);
  if (!(await succeeds(askAppOrigin())))
    return void explain(`This browser refuses the cookies of ${hosts}.`);
  keepPass();
  const frame = frameElement({
    title: name,
    sandbox: SANDBOX,
    allow: FEATURES,
    'data-root': appOrigin,
  });
  saveDownloads(frame);
  await lendStorage(frame).catch(reportError);
  return frame;
}
