// The example app's HTTP server. docs/tutorial.md explains it.

import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

import { buyConsultation, buyTopUp } from './orders.mjs';
import { listPayments } from './payments.mjs';
import { signToken } from './tokens.mjs';
import { handleWebhook } from './webhooks.mjs';

for (const name of ['API_URL', 'JWT_SECRET', 'WEBHOOK_SECRET']) {
  if (!process.env[name]) throw new Error(`Set the environment variable ${name}.`);
}

const STATIC_FILES = { '/': ['index.html', 'text/html'], '/app.js': ['app.js', 'text/javascript'] };

const ROUTES = {
  'GET /config': () => ({ apiUrl: process.env.API_URL }),
  'GET /token': ({ user }) => signToken({ sub: user }),
  'GET /payments': ({ user }) => listPayments(user),
  'POST /orders': ({ user, body }) => buyConsultation(user, JSON.parse(body)),
  'POST /top-ups': ({ user, body }) => buyTopUp(user, JSON.parse(body)),
  'POST /webhooks': ({ headers, body }) => handleWebhook(headers, body),
};

/**
 * A mock login that trusts the query string. A real app reads its own session here.
 * @param {URL} url
 */
function getAuthenticatedUser(url) {
  return url.searchParams.get('user') ?? 'patient';
}

const server = createServer(async (request, response) => {
  const respond = (status, type, content) =>
    response.writeHead(status, { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-store' }).end(content);
  try {
    const url = new URL(request.url, 'http://127.0.0.1');
    const [fileName, fileType] = STATIC_FILES[url.pathname] ?? [];
    if (fileName) return respond(200, fileType, await readFile(new URL(fileName, import.meta.url)));
    const route = ROUTES[`${request.method} ${url.pathname}`];
    if (!route) return respond(404, 'application/json', '{"detail": "No such route."}');
    const body = await text(request);
    const result = await route({ user: getAuthenticatedUser(url), headers: request.headers, body });
    respond(200, 'application/json', JSON.stringify(result ?? null));
  } catch (error) {
    respond(error.status ?? 500, 'application/json', JSON.stringify({ detail: error.message }));
  }
});
server.listen(Number(process.env.PORT ?? 3000), '127.0.0.1', () => {
  console.log(`Open http://127.0.0.1:${server.address().port}/`);
});
