// Runs first in each page of an app. It is a convenience: the shell trusts nothing that comes from here.

import { standInForOrigin } from './app/opaque.ts';
import { waitForAnswers } from './app/waiting.ts';

if (origin === 'null') standInForOrigin();
else waitForAnswers();
