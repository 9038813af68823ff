import { Blob, File, FormData } from 'formdata-node';

import { name } from './web/show.ts';

name({ Blob, File, FormData });

export { Blob, File, FormData };
