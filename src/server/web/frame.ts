// Runs first in each page of an app. It is a convenience: the shell trusts nothing that comes from here.

import { honourAutofocus } from './app/autofocus.ts';
import { loadThroughShell } from './app/opaque/loader.ts';
import { reportPlace } from './app/place.ts';
import { waitForAnswers } from './app/waiting.ts';

function start() {
  if (origin !== 'null') waitForAnswers();
  reportPlace();
  honourAutofocus();
}

if (origin === 'null') void loadThroughShell(start);
else start();
