import { ReadableStream } from 'web-streams-polyfill';

import { name } from './web/show.ts';

name({ ReadableStream });

export { ReadableStream };
