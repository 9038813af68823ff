// Makes a page with an origin of its own wait for the answers of its server module. In a frame with
// an opaque origin, the shell waits instead.

import { fetchAnswer, RUN_PARAMETER } from '../answers.ts';
import { Request } from '../globals.ts';
import { runInterimPage } from './interim_page.ts';
import { isForModule, shellWatcher } from './shell_watcher.ts';
import { waitingXhr } from './waiting_xhr.ts';

const Xhr = XMLHttpRequest;

function wrapFetch(): void {
  const send = fetch.bind(window);
  window.fetch = async (input, init) => {
    const request = new Request(input, init);
    return isForModule(request.url) ? fetchAnswer(send, request, shellWatcher) : send(request);
  };
}

/**
 * Whether a form may go. One that fails takes its page, and all that was typed, with it. The check
 * is synchronous, since the page may clear or disable its fields right after the submit event.
 */
function maySubmit(action: string, method: string): boolean {
  if (method.toLowerCase() !== 'post' || !isForModule(action)) return true;
  const probe = new Xhr();
  try {
    probe.open('HEAD', `${location.origin}/api/?${RUN_PARAMETER}=`, false);
    probe.send();
  } catch {
    // The status stays 0.
  }
  if (probe.status === 204) return true;
  shellWatcher.failed(probe.status === 401);
  return false;
}

function guardForms(): void {
  // A field named "action" or "method" hides the form's property of that name.
  const mayGo = (form: HTMLFormElement, button?: HTMLElement | null): boolean => {
    const read = (name: string): string =>
      button?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? '';
    return maySubmit(read('action'), read('method'));
  };
  const guard = (event: SubmitEvent): void => {
    const { defaultPrevented, isTrusted, target, submitter } = event;
    if (isTrusted && !defaultPrevented && !mayGo(target as HTMLFormElement, submitter))
      event.preventDefault();
  };
  // Added anew for each event, so that it comes after the page's own listeners.
  const putLast = (): void => {
    removeEventListener('submit', guard);
    addEventListener('submit', guard);
  };
  addEventListener('submit', putLast, { capture: true });
  const submit = Reflect.get(HTMLFormElement.prototype, 'submit');
  HTMLFormElement.prototype.submit = function () {
    if (mayGo(this)) submit.call(this);
  };
}

export function waitForAnswers(): void {
  wrapFetch();
  window.XMLHttpRequest = waitingXhr();
  guardForms();
  addEventListener('DOMContentLoaded', runInterimPage);
}
