// The page that the server gives a form or a link in place of the app's answer.

import { RUN_PARAMETER, withoutRun } from '../answers.ts';
import { history } from '../globals.ts';
import { shellWatcher } from './shell_watcher.ts';

export function runInterimPage(): void {
  const back = document.querySelector<HTMLElement>('button[data-runsdk-run]');
  back?.addEventListener('click', () => history.back());
  const runId = back?.dataset.runsdkRun;
  if (!runId) return;
  const asked = withoutRun(location.pathname + location.search);
  const answer = `${asked}${asked.includes('?') ? '&' : '?'}${RUN_PARAMETER}=${runId}`;
  // A reload must ask for the answer, and not send the form again.
  history.replaceState(null, '', answer);
  void shellWatcher.ended(runId).then(() => {
    shellWatcher.collected(runId);
    // This page stays if the answer is a download, or has no content.
    document.querySelector('h1')?.replaceChildren('The wait is over');
    document.querySelector('p')?.remove();
    location.replace(answer);
  });
}
