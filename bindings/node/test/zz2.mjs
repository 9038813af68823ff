import { Runtime } from 'runsdk';
import { readFileSync } from 'node:fs';
const runtime = new Runtime({ store: '/tmp/z.db', functions: { send: (text) => text.length } });
const source = `const texts = input.map((letter) => letter.repeat(15e6));
      return (await Promise.all(texts.map((text) => send(text)))).length`;
const t = setInterval(async () => { const m = process.memoryUsage(), s = await runtime.stats(); console.log('anon', /RssAnon:\s+(\d+)/.exec(readFileSync('/proc/self/status','utf8'))[1]>>10, 'heap', m.heapTotal>>20, 'cg', /total_rss (\d+)/.exec(readFileSync(process.argv[2]+'/memory.stat','utf8'))[1]>>20, 'tasks', s.taskMemoryBytes>>20, 'att', s.attempts, 'q', s.queued, 'ev', s.evictions) }, 1000);
console.log((await Promise.all(['ab', 'cd', 'efgh', 'ij'].map((l) => runtime.run(source, { input: [...l] })))).map(o => o.value ?? o.error.message.slice(0,40)));
clearInterval(t); await runtime.close();
