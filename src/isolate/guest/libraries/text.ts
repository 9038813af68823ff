import { TextDecoder, TextEncoder } from '@exodus/bytes/encoding.js';

import { name } from './web/show.ts';

name({ TextDecoder, TextEncoder });

export { TextDecoder, TextEncoder };
