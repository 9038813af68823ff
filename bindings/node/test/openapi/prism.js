// Serves each spec of its arguments with Prism on loopback, and sends their URLs to its parent.

import { createSingleProcessPrism } from '@stoplight/prism-cli/dist/util/createServer.js';

const urls = [];
const write = process.stdout.write.bind(process.stdout);
const specs = process.argv.slice(2);
process.stdout.write = (text) => {
  const url = /Prism is listening on (http:\S+?\d+)(?![\d.:])/.exec(text)?.[1];
  if (url !== undefined && urls.push(url) === specs.length) process.send(urls);
  return write(text);
};
process.on('disconnect', () => process.exit());
for (const document of specs) {
  const options = { host: '127.0.0.1', port: 0, errors: true, verboseLevel: 'info' };
  await createSingleProcessPrism({ document, dynamic: false, ...options });
}
