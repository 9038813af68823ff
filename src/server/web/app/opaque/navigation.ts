// Links, forms and downloads. The page fetches what they lead to, as a browser would, and then has
// the shell save it, or hold it for the frame's next page.

import { alert, Element, history, parent, Set } from '../../globals.ts';
import { replaceDefault, watchDetachedLinks } from '../clicks.ts';
import { fileNameOf } from '../file_names.ts';
import { ownUrl, realAddressOf, targetOf } from '../paths.ts';
import { ask } from './ask.ts';
import { bridgedFetch } from './fetch.ts';

const SHOWN_TYPES =
  /^(text\/(html|plain|css|javascript)|application\/json|image\/|audio\/|video\/)/;
export const AS_PAGE = { accept: 'text/html,*/*;q=0.8' };

export const isDownload = ({ headers }: Response): boolean =>
  /^attachment/i.test(headers.get('content-disposition') ?? '') ||
  !SHOWN_TYPES.test(headers.get('content-type') ?? 'text/plain');

/** Gives whether the frame may go back to the page that it has left. */
export const save = async (
  response: Response,
  suggested = '',
  hasLeftPage = false,
): Promise<boolean> =>
  ask({ save: await response.blob(), name: fileNameOf(response, suggested), hasLeftPage });

/** Gives the server's reason if it has answered in place of the app, as after a denial. */
export async function troubleOf(response: Response): Promise<string | undefined> {
  if (response.ok) return undefined;
  const body = (await response
    .clone()
    .json()
    .catch(() => null)) as { runId?: string; error?: { message?: string } } | null;
  const isServers = body?.runId !== undefined || response.headers.has('www-authenticate');
  return isServers ? body?.error?.message : undefined;
}

/** Makes the frame load `url`, even if it is there already. */
function arriveAt(url: URL) {
  if (targetOf(url) !== targetOf(ownUrl(location.href)!))
    return location.assign(realAddressOf(url));
  history.replaceState(null, '', url);
  location.reload();
}

let latest: object;
const formsUnderway = new Set<string>();

/** `download` is the attribute of a link that has one. */
async function go(address: string, init: RequestInit = {}, download: string | null = null) {
  const mine = download === null && (latest = {});
  const response = await bridgedFetch(address, {
    ...init,
    headers: { ...AS_PAGE, ...init.headers },
  });
  if (response.status === 204 || response.status === 205) return;
  // The page stays, and with it what the person has typed. The bar tells of a lost session or server.
  const trouble = await troubleOf(response);
  const isLost = response.headers.has('www-authenticate') || [502, 504].includes(response.status);
  if (isLost && init.method) return;
  if (trouble) return alert(`This did not finish. ${trouble}`);
  const url = ownUrl(response.url);
  if (!url || (response.ok && (download !== null || isDownload(response)))) {
    await save(response, download ?? '');
    return;
  }
  if (mine && mine !== latest) return;
  url.hash ||= ownUrl(address)?.hash ?? '';
  await ask({ hold: { target: targetOf(url), content: await response.blob() } });
  arriveAt(url);
}

/** Returns false if the address is left to the browser. */
function follow(address: string, download: string | null = null): boolean {
  const url = ownUrl(address);
  if (!url && !/^\s*(blob|data):/i.test(address)) return false;
  const isInPage = address.includes('#') && url && targetOf(url) === targetOf(ownUrl('')!);
  if (isInPage && download === null) location.assign(realAddressOf(url));
  else go(address, {}, download).catch(reportError);
  return true;
}

/** Returns false if the form is left to the browser. */
function submit(form: HTMLFormElement, submitter: HTMLElement | null): boolean {
  // A field named "action" hides the form's property of that name.
  const setting = (name: string) =>
    submitter?.getAttribute(`form${name}`) ?? Element.prototype.getAttribute.call(form, name) ?? '';
  const url = ownUrl(setting('action'));
  const method = setting('method').toLowerCase();
  if (!url || method === 'dialog') return false;
  const data = new FormData(form, submitter);
  const fields = [...data].map(([name, value]) => [
    name,
    typeof value === 'string' ? value.replace(/\r?\n/g, '\r\n') : value.name,
  ]);
  const bodies: Record<string, BodyInit> = {
    'multipart/form-data': data,
    'text/plain': fields.map(([name, value]) => `${name}=${value}\r\n`).join(''),
  };
  const encoded = new URLSearchParams(fields);
  const body = bodies[setting('enctype').toLowerCase()] ?? encoded;
  if (method !== 'post') url.search = String(encoded);
  // The form stays in view while it waits for an approval, which invites a second click.
  const key = JSON.stringify([url, fields]);
  if (formsUnderway.has(key)) return true;
  formsUnderway.add(key);
  go(url.href, method === 'post' ? { method, body } : {})
    // The bar tells of a network error.
    .catch((error) => error instanceof TypeError || reportError(error))
    .finally(() => formsUnderway.delete(key));
  return true;
}

function onClick(event: Event) {
  const path = event.composedPath();
  const link = path.find((node) => node instanceof Element && node.matches('a[href], area[href]'));
  if (!(link instanceof Element)) return;
  replaceDefault(event, path, () =>
    follow(link.getAttribute('href') ?? '', link.getAttribute('download')),
  );
}

function onSubmit(event: Event) {
  const { target, submitter } = event as SubmitEvent;
  if (event.isTrusted && target instanceof HTMLFormElement)
    replaceDefault(event, event.composedPath(), () => submit(target, submitter));
}

export function takeOverNavigation(): void {
  addEventListener('click', onClick, true);
  addEventListener('submit', onSubmit, true);
  watchDetachedLinks((click, link) =>
    replaceDefault(click, [link], () =>
      follow(link.getAttribute('href') ?? '#', link.getAttribute('download')),
    ),
  );
  const browsersSubmit = HTMLFormElement.prototype.submit;
  HTMLFormElement.prototype.submit = function (this: HTMLFormElement) {
    if (!submit(this, null)) browsersSubmit.call(this);
  };
  // There are no pop-ups, so what one would show is shown in the frame.
  window.open = (address) => {
    if (address && !follow(String(address))) parent.postMessage({ outside: String(address) }, '*');
    return null;
  };
  // The frame must stay under its prefix, or else it could neither reload nor load a relative address.
  for (const name of ['pushState', 'replaceState'] as const) {
    const method = History.prototype[name];
    History.prototype[name] = function (this: History, state, unused, address) {
      const url = address ? ownUrl(address) : null;
      method.call(this, state, unused, url ? realAddressOf(url) : address);
    };
  }
}
