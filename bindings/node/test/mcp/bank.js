// A server of the official SDK on loopback, and an authorization server for it.

import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

import {
  acceptedContent,
  createMcpHandler,
  inputRequired,
  McpServer,
} from '@modelcontextprotocol/server';
import { z } from 'zod';

export async function listen(t, serve) {
  const server = createServer(serve).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const said = (value) => ({ content: [{ type: 'text', text: String(value) }] });

function tools(bank) {
  const server = new McpServer({ name: 'bank', version: '1' });
  const readOnly = { annotations: { readOnlyHint: true } };
  server.registerTool('whoami', readOnly, ({ http }) =>
    said(`${http.authInfo?.clientId} ${http.authInfo?.token}`),
  );
  server.registerTool(
    'wire',
    { inputSchema: z.object({ amount: z.number() }) },
    ({ amount }, { mcpReq }) => {
      const { sure } = acceptedContent(mcpReq.inputResponses, 'sure') ?? {};
      if (amount < 100 || sure) return said(bank.wired.push(amount));
      const requestedSchema = z.object({ sure: z.boolean() });
      return inputRequired({
        inputRequests: { sure: inputRequired.elicit({ message: 'That much?', requestedSchema }) },
      });
    },
  );
  for (const name of bank.more) server.registerTool(name, readOnly, () => said(name));
  return server;
}

/** Gives the JSON or the redirect of an endpoint of OAuth, or nothing for any other path. */
function authorize(bank, { pathname, searchParams: query }, body) {
  const { origin } = bank;
  if (pathname === '/.well-known/oauth-protected-resource/mcp')
    return { resource: bank.url, authorization_servers: [origin] };
  if (pathname === '/.well-known/oauth-authorization-server') {
    const endpoints = {
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
    };
    return {
      issuer: origin,
      ...endpoints,
      code_challenge_methods_supported: ['S256'],
      ...bank.metadata,
    };
  }
  if (pathname === '/register') return { client_id: 'registered' };
  if (pathname === '/authorize') {
    const code = randomUUID();
    bank.grants.set(code, { user: query.get('user'), challenge: query.get('code_challenge') });
    return `${query.get('redirect_uri')}?${new URLSearchParams({ code, state: query.get('state') })}`;
  }
  if (pathname !== '/token') return undefined;
  const form = new URLSearchParams(body);
  const given = form.get('code') ?? form.get('refresh_token');
  const { user, challenge } = bank.grants.get(given) ?? {};
  bank.grants.delete(given);
  const proof = createHash('sha256')
    .update(form.get('code_verifier') ?? '')
    .digest('base64url');
  if (!user || (challenge && challenge !== proof) || form.get('resource') !== bank.url)
    return { error: 'invalid_grant' };
  const [access_token, refresh_token] = [`secret-${randomUUID()}`, `secret-${randomUUID()}`];
  bank.tokens.set(access_token, user);
  bank.grants.set(refresh_token, { user });
  bank.issued.push(form.get('grant_type'));
  return { access_token, refresh_token, token_type: 'Bearer', expires_in: bank.expiresIn };
}

/** With `guarded`, every request needs a token. `intercept` may take a request for itself. */
export async function openBank(t, { guarded = false } = {}) {
  const bank = {
    wired: [],
    more: [],
    issued: [],
    grants: new Map(),
    tokens: new Map(),
    expiresIn: 3600,
  };
  bank.handler = createMcpHandler(() => tools(bank));
  bank.origin = await listen(t, async (request, response) => {
    const [url, body] = [new URL(request.url, bank.origin), await text(request)];
    if (bank.intercept?.(request, response, body)) return;
    const oauth = authorize(bank, url, body);
    if (typeof oauth === 'string') return response.writeHead(302, { location: oauth }).end();
    if (oauth) return response.writeHead(oauth.error ? 400 : 200).end(JSON.stringify(oauth));
    const token = request.headers.authorization?.slice('Bearer '.length);
    if (guarded && !bank.tokens.has(token))
      return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
    const { method, headers } = request;
    const authInfo = token && { token, clientId: bank.tokens.get(token), scopes: [] };
    const answer = await bank.handler.fetch(
      new Request(url, { method, headers, body: body || undefined }),
      { authInfo },
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    if (answer.body) Readable.fromWeb(answer.body).pipe(response);
    else response.end();
  });
  t.after(() => bank.handler.close());
  bank.url = `${bank.origin}/mcp`;
  return bank;
}

/** Logs in as a browser would, and gives the address that it is sent back to. */
export async function logIn({ details }, user) {
  return (await fetch(`${details.url}&user=${user}`, { redirect: 'manual' })).headers.get(
    'location',
  );
}
