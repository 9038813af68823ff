// The server of fetch_bench.cc. It writes its URL to the file that it is given.

import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

const held = [];
const body = 'x'.repeat(1024);
const server = createServer(({ url }, response) => {
  if (url === '/hold') return held.push(response);
  if (url === '/release') for (const one of held.splice(0)) one.end();
  response.end(url === '/held' ? String(held.length) : body);
});
server.listen(0, '127.0.0.1', 2000, () => {
  writeFileSync(process.argv[2], `http://127.0.0.1:${server.address().port}`);
  console.log('listening');
});
