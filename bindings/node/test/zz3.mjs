import { Runtime } from 'runsdk';
import { readFileSync } from 'node:fs';
const runtime = new Runtime({ store: '/tmp/z.db', functions: { send: (text) => text.length } });
const source = `const texts = input.map((letter) => letter.repeat(15e6));
      return (await Promise.all(texts.map((text) => send(text)))).length`;
for (const l of ['ab','cd']) { await runtime.run(source, { input: [...l] }); console.log(/VmHWM.*\n.*\n.*/.exec(readFileSync('/proc/self/status','utf8'))[0].replace(/\s+/g,' ')) }
await runtime.close();
