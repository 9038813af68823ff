// Servers on loopback, for the tests of fetch.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

import { scratch } from './support.js';

/** A certificate for 127.0.0.1 that is signed by its own key. */
export function certificate(t) {
  const folder = scratch(t);
  const options =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert';
  execFileSync('openssl', options.split(' '), { cwd: folder, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)));
  return { key, cert, file: join(folder, 'cert') };
}

/**
 * `routes` has a handler for each path, and any other is answered with its request as JSON. With
 * `tls`, it also speaks HTTP/2.
 */
export async function serve(t, routes = {}, tls = undefined) {
  const seen = [];
  const sockets = [];
  const handle = async (request, response) => {
    const { method, url, headers } = request;
    const got = {
      method,
      url,
      headers: { ...headers },
      body: (await buffer(request)).toString('latin1'),
    };
    seen.push(got);
    const route = routes[url.split('?')[0]];
    if (route) return route(response, got);
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(got));
  };
  const server = tls
    ? createSecureServer({ ...tls, allowHTTP1: true }, handle)
    : createServer(handle);
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1', 2000), 'listening');
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  return { url, seen, sockets, paths: () => seen.map((one) => `${one.method} ${one.url}`) };
}

/** A route that goes on to the `to` of its query, with its `status`. */
export function redirect(response, { url }) {
  const query = new URLSearchParams(url.split('?')[1]);
  response
    .writeHead(Number(query.get('status') ?? 302), { location: query.get('to') ?? url })
    .end();
}
