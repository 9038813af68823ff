// Runs first in each page of an app. It is a convenience: the shell trusts nothing that comes from here.

import { honourAutofocus } from './app/autofocus.ts';
import { standInForOrigin } from './app/opaque.ts';
import { reportPlace } from './app/place.ts';
import { waitForAnswers } from './app/waiting.ts';

if (origin === 'null') standInForOrigin();
else waitForAnswers();
reportPlace();
honourAutofocus();
