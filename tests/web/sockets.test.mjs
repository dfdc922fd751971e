// The client over the real harness's WebSockets.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { collectPages, getEpochSeconds, signToken, startServer, waitUntil } from './support.mjs';

const toDoctor = { to: 'doctor', conversation: 'c1' };

/** Starts the doctor's inbox and waits until its socket is live. `paths` records later HTTP requests. */
async function startLiveInbox(server, options = {}, position = {}) {
  const paths = [];
  const fetchSpy = (request) => paths.push(new URL(request.url).pathname) && fetch(request);
  const client = server.createClient('doctor', { WebSocket, fetch: fetchSpy, ...options });
  const inbox = Object.assign(collectPages(client.inbox(position)), { client, paths });
  await waitUntil(() => inbox.pages.some((page) => page.live));
  paths.length = 0;
  return inbox;
}

test('messages and typing are pushed, and only an oversized event is polled', async (t) => {
  const server = await startServer(t);
  const typingEvents = [];
  const inbox = await startLiveInbox(server, {}, { onTyping: (typing) => typingEvents.push(typing) });
  const patient = server.createClient('patient');
  await server.openConsultation('c1');
  await patient.typing('c1');
  await patient.send(toDoctor, { body: '头疼' }, { body: 'since Monday' });
  await waitUntil(() => inbox.getBodies().length === 2 && typingEvents.length === 1);
  assert.deepEqual([typingEvents, inbox.paths], [[{ conversation: 'c1', from: 'patient' }], []]);

  const largeBody = 'x'.repeat(32_768);
  await patient.send(toDoctor, { body: largeBody });
  await patient.send(toDoctor, { body: 'last' });
  await waitUntil(() => inbox.getBodies().includes('last'));
  assert.deepEqual(inbox.getBodies(), ['头疼', 'since Monday', largeBody, 'last']);
  assert.ok(inbox.paths.includes('/v1/inbox'));
});

test('sockets and tokens are renewed during a stream of messages, with no gap and no poll', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const inbox = await startLiveInbox(server, { token: () => signToken('doctor', { exp: getEpochSeconds() + 3 }) });
  const patient = server.createClient('patient');
  const sentBodies = [];
  await waitUntil(async () => {
    sentBodies.push(`${sentBodies.length}`);
    await patient.send(toDoctor, { body: sentBodies.at(-1) });
    return inbox.paths.length >= 3;
  });
  await waitUntil(() => inbox.getBodies().length >= sentBodies.length);
  assert.deepEqual([inbox.getBodies(), new Set(inbox.paths)], [sentBodies, new Set(['/v1/sockets'])]);
});

test('login_replaced rejects the inbox, which receives no further events', async (t) => {
  const server = await startServer(t);
  await server.admin.request('PATCH', '/v1/policy', { body: { single_login: true } });
  const inbox = await startLiveInbox(server, { token: signToken('doctor', { auth_time: getEpochSeconds() - 100 }) });
  const rejection = assert.rejects(inbox.done, { code: 'login_replaced' });
  await server.createClient('doctor').list();
  await server.openConsultation('c1');
  await rejection;
  assert.deepEqual(inbox.events, []);
});

test('after a restore, the socket delivers a reset page and the new events', async (t) => {
  const server = await startServer(t);
  const sendText = (body) => server.createClient('patient').send(toDoctor, { body });
  await server.openConsultation('c1');
  await sendText('kept');
  server.redis.createBackup();
  const inbox = await startLiveInbox(server);
  await sendText('lost');
  await waitUntil(() => inbox.getBodies().includes('lost'));
  await server.redis.restoreBackup();
  await sendText('new');
  inbox.client.catchUp();
  await waitUntil(() => inbox.getBodies().includes('new'));
  assert.deepEqual(inbox.getBodies(), ['kept', 'lost', 'new']);
  assert.equal(inbox.pages.filter((page) => page.reset).length, 1);
});

test('with push disabled, the inbox polls', async (t) => {
  const server = await startServer(t, { SOCKET_URL: 'off' });
  const inbox = collectPages(server.createClient('doctor', { WebSocket }).inbox());
  await server.openConsultation('c1');
  await server.createClient('patient').send(toDoctor, { body: 'polled' });
  await waitUntil(() => inbox.getBodies().includes('polled'));
  assert.ok(!inbox.pages.some((page) => page.live));
});
