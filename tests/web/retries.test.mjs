// Retries, backoff and timeouts, with mock responses and fake timers.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as flushMicrotasks } from 'node:timers/promises';

import { ChatClient } from '../../local/web/chat-rounds.js';

const respondWith = (status, body = '{}', headers = {}) => () => new Response(body, { status, headers });
const neverRespond = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
const emptyPage = respondWith(200, '{"events": [], "cursor": "c", "reset": false, "retry_after_ms": 0}');

/** Creates a client whose requests get `responses` in order; the last one repeats. `Math.random` returns 0.5. */
function createMockedClient(t, responses, options = {}) {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  t.mock.method(Math, 'random', () => 0.5);
  const requests = [];
  const fetch = async (request) => {
    requests.push({ at: Date.now(), url: request.url, token: request.headers.get('authorization') });
    return (responses[requests.length - 1] ?? responses.at(-1))(request);
  };
  const client = new ChatClient({ url: 'http://127.0.0.1/Prod/', token: 't', fetch, WebSocket: null, ...options });
  const advanceTime = async (durationMs) => {
    for (let remainingMs = durationMs; remainingMs >= 0; remainingMs -= 500) {
      await flushMicrotasks();
      t.mock.timers.tick(500);
    }
  };
  return { client, requests, advanceTime, getRequestTimes: () => requests.map(({ at }) => at) };
}

test('the backoff doubles up to its maximum for every retryable error', async (t) => {
  const responses = [
    respondWith(502, '<html>'), respondWith(500, 'null'), respondWith(429), respondWith(408),
    respondWith(200, '{"truncated'), respondWith(504), respondWith(200, '{"id": "c1"}'),
  ];
  const { client, advanceTime, getRequestTimes } = createMockedClient(t, responses);
  const [state] = await Promise.all([client.state('c1'), advanceTime(20_000)]);
  assert.deepEqual(state, { id: 'c1' });
  assert.deepEqual(getRequestTimes(), [0, 500, 1500, 3500, 7500, 12_500, 17_500]);
});

test('jitter is added to Retry-After, given in seconds or as a date', async (t) => {
  const rateLimit = (value) => respondWith(429, '{}', { 'retry-after': value });
  const responses = [rateLimit('30'), rateLimit(new Date(60_000).toUTCString()), respondWith(200)];
  const { client, advanceTime, getRequestTimes } = createMockedClient(t, responses);
  await Promise.all([client.list(), advanceTime(62_000)]);
  assert.deepEqual(getRequestTimes(), [0, 30_500, 61_000]);
});

test('a 403 is not retried', async (t) => {
  const { client, getRequestTimes } = createMockedClient(t, [respondWith(403, '{"message": "Forbidden"}')]);
  await assert.rejects(client.list(), { name: 'ChatError', status: 403, code: undefined });
  assert.deepEqual(getRequestTimes(), [0]);
});

test('a 401 without a code refreshes the token', async (t) => {
  const tokens = ['old', 'new'];
  const token = () => tokens.shift();
  const { client, requests } = createMockedClient(t, [respondWith(401), respondWith(200)], { token });
  await client.list();
  assert.deepEqual(requests.map(({ token }) => token), ['Bearer old', 'Bearer new']);
});

test('a token function that throws is retried', async (t) => {
  const token = t.mock.fn(() => 't', () => Promise.reject(new TypeError('offline')), { times: 2 });
  const { client, advanceTime, getRequestTimes } = createMockedClient(t, [respondWith(200)], { token });
  await Promise.all([client.list(), advanceTime(2000)]);
  assert.deepEqual(getRequestTimes(), [1500]);
});

test('a poll times out 10 s after its wait, and is retried without wait', async (t) => {
  const { client, requests, advanceTime, getRequestTimes } = createMockedClient(t, [neverRespond, emptyPage]);
  await Promise.all([client.inbox({ cursor: 'b' }).next(), advanceTime(31_000)]);
  assert.deepEqual(getRequestTimes(), [0, 30_500]);
  const inboxUrl = 'http://127.0.0.1/Prod/v1/inbox?after=b';
  assert.deepEqual(requests.map(({ url }) => url), [`${inboxUrl}&wait=20`, inboxUrl]);
});

test('giveUpAfterMs rejects with the last error', async (t) => {
  const { client, advanceTime, getRequestTimes } = createMockedClient(t, [respondWith(503)], { giveUpAfterMs: 3000 });
  await Promise.all([assert.rejects(client.list(), { status: 503 }), advanceTime(10_000)]);
  assert.deepEqual(getRequestTimes(), [0, 500, 1500]);
});

test('stop cancels a poll, a backoff, a token request and every later call', async (t) => {
  const token = t.mock.fn(() => new Promise(() => {}), () => 't', { times: 1 });
  const { client, requests } = createMockedClient(t, [neverRespond, respondWith(503), respondWith(401)], { token });
  const poll = client.inbox().next();
  const calls = [client.list(), client.list()];
  await flushMicrotasks();
  client.stop();
  await Promise.all([...calls, client.list()].map((call) => assert.rejects(call, { name: 'AbortError' })));
  assert.equal((await poll).done, true);
  assert.equal(requests.length, 3);
});
