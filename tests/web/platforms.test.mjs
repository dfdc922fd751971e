// Client configuration and input validation, and platforms that lack some web APIs.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { ChatClient, newId } from '../../local/web/chat-rounds.js';

const url = 'http://127.0.0.1';
const toDoctor = { to: 'doctor', conversation: 'c1' };

/** Removes the web APIs that React Native lacks. */
function emulateReactNative(t) {
  for (const name of ['DOMException', 'crypto', 'TextDecoder', 'URLSearchParams']) {
    const original = Object.getOwnPropertyDescriptor(globalThis, name);
    delete globalThis[name];
    t.after(() => Object.defineProperty(globalThis, name, original));
  }
  t.mock.getter(AbortSignal.prototype, 'reason', () => undefined);
}

test('without DOMException or crypto, the client sends, times out, retries and stops', async (t) => {
  const responses = [new Promise(() => {}), Response.json({ rounds_left: 1 }), new Promise(() => {})];
  emulateReactNative(t);
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const errorNames = [];
  const onRetry = ({ name }) => errorNames.push(name);
  const client = new ChatClient({ url, token: 't', fetch: async () => responses.shift(), onRetry });
  const ticker = setInterval(() => t.mock.timers.tick(1000), 1);
  const receipt = await client.send(toDoctor, { body: 'Hello' }).finally(() => clearInterval(ticker));
  assert.deepEqual([receipt, errorNames], [{ rounds_left: 1 }, ['TimeoutError']]);

  const pendingList = client.list({ user: 'a+b' });
  client.stop();
  await assert.rejects(pendingList, { name: 'AbortError' });
  assert.match(newId(), /^[0-9a-f]{32}$/);
  assert.notEqual(newId(), newId());
  await assert.rejects(new ChatClient({ url, token: 't' }).sendFiles(toDoctor, new Blob(['x'])), /sha256/);
});

test('a string token is accepted, and its trailing newline is trimmed', async () => {
  const fetch = async (request) => Response.json([request.url, request.headers.get('authorization')]);
  const client = new ChatClient({ url, token: 'a.b.c\n', fetch });
  assert.deepEqual(await client.list({ user: 'a+b 张' }), [
    `${url}/v1/conversations?user=a%2Bb%20%E5%BC%A0`,
    'Bearer a.b.c',
  ]);
});

test('an invalid token or url is rejected immediately', async () => {
  assert.throws(() => new ChatClient({ url }), /`token` must be/);
  assert.throws(() => new ChatClient({ url: 'chat.example.com', token: 't' }), /`url` must be/);
  assert.throws(() => new ChatClient({ token: 't' }), /`url` must be/);
  for (const invalidToken of [undefined, '', { token: 't' }, 'two\nlines', '令牌']) {
    const client = new ChatClient({ url, token: () => invalidToken });
    await assert.rejects(client.list(), { status: 401, message: /`token`/ });
  }
});

test('an oversized message does not block later sends, even if the server would reset the connection', async () => {
  const fetch = async (request) => {
    const { length } = await request.text();
    if (length > 80_000) throw new TypeError('connection reset');
    return length > 30_000 ? Response.json({ code: 'too_large' }, { status: 413 }) : Response.json('stored');
  };
  const client = new ChatClient({ url, token: 't', fetch });
  const sends = ['疼'.repeat(90_000), 'x'.repeat(40_000), 'short'].map((body) => client.send(toDoctor, { body }));
  const results = await Promise.allSettled(sends);
  assert.deepEqual(results.map(({ value, reason }) => value ?? reason.code), ['too_large', 'too_large', 'stored']);
});

test('typing is throttled to one request in 3 s and ignores errors', async (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  const fetch = t.mock.fn(async () => new Response('', { status: 503 }));
  const client = new ChatClient({ url, token: 't', fetch, onRetry: assert.fail });
  for (let second = 0; second < 7; second++) {
    await client.typing('c1');
    t.mock.timers.tick(1000);
  }
  assert.equal(fetch.mock.callCount(), 3);
});
