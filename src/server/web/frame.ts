// Runs first in each page of an app. It is a convenience: the shell trusts nothing that comes from here.

import { honourAutofocus } from './app/autofocus.ts';
import { partitionCookies } from './app/cookies.ts';
import { takeOverDownloads } from './app/downloads.ts';
import { explainOutsideLinks, openInFrame } from './app/links.ts';
import { reportToLog } from './app/log.ts';
import { loadThroughShell } from './app/opaque/loader.ts';
import { ensureStorage } from './app/own_storage.ts';
import { reportPlace } from './app/place.ts';
import { waitForAnswers } from './app/waiting.ts';
import { origin } from './globals.ts';

/** `version` is that of the app when the page was sent. */
function start(version?: string | null) {
  reportToLog(Number(version) || undefined);
  if (origin !== 'null') {
    ensureStorage();
    partitionCookies();
    openInFrame();
    takeOverDownloads();
    waitForAnswers();
  }
  explainOutsideLinks();
  reportPlace();
  honourAutofocus();
}

if (origin === 'null') void loadThroughShell(start);
else start(document.currentScript?.dataset.version);
