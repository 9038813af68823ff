import { report } from './application.mjs';

report().then((result) => console.log(JSON.stringify(result)));
