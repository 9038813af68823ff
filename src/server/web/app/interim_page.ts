// The page that the server gives a form or a link in place of the app's answer.

import { RUN_PARAMETER } from '../answers.ts';
import { shellWatcher } from './shell_watcher.ts';

export function runInterimPage(): void {
  const main = document.querySelector<HTMLElement>('main[data-runsdk]');
  if (!main) return;
  main.querySelector('button')?.addEventListener('click', () => history.back());
  const runId = new URLSearchParams(location.search).get(RUN_PARAMETER);
  if (main.dataset.runsdk !== 'waiting' || !runId) return;
  void shellWatcher.ended(runId).then(() => {
    shellWatcher.collected(runId);
    // This page stays if the answer is a download, or has no content.
    main.querySelector('h1')?.replaceChildren('The wait is over');
    main.querySelector('p')?.remove();
    location.reload();
  });
}
