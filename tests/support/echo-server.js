// See echo_server.h. It writes its port to the file that it is given.

import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

let connections = 0;
const server = createServer(({ method, url, socket, headers }, response) => {
  const who = headers.authorization ? ` as ${headers.authorization}` : '';
  response.end(`${method} ${url} on connection ${socket.number}${who}`);
});
server.on('connection', (socket) => (socket.number = ++connections));
server.listen(0, '127.0.0.1', () => {
  writeFileSync(process.argv[2], String(server.address().port));
  console.log('listening');
});
