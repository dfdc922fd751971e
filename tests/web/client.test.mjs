// The client against the real harness, by polling. `fetch` is wrapped only to observe requests or drop responses.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { collectPages, getEpochSeconds, signAdminToken, signToken, startServer, waitUntil } from './support.mjs';

const toDoctor = { to: 'doctor', conversation: 'c1' };
const toPatient = { to: 'patient', conversation: 'c1' };

test('a consultation spends its last round, receives a grant and closes', async (t) => {
  const server = await startServer(t);
  const [patient, doctor] = [server.createClient('patient'), server.createClient('doctor')];
  const [inbox, feed] = [collectPages(doctor.inbox()), collectPages(server.admin.feed())];
  await server.openConsultation('c1', { rounds: 1 });

  const { messages } = await patient.send(toDoctor, { body: 'a' }, { body: 'a' });
  assert.notEqual(messages[0].id, messages[1].id);
  assert.deepEqual(await doctor.markRead('c1', 2), { unread: 1, read_seq: 2 });
  assert.equal((await doctor.send(toPatient, { body: '头疼' })).rounds_left, 0);
  await assert.rejects(patient.send(toDoctor, { body: 'b' }), { status: 409, code: 'rounds_exhausted' });
  assert.equal((await server.admin.grant('c1', { rounds: 2 })).rounds_left, 2);
  await patient.send(toDoctor, { body: 'c' });
  assert.equal((await patient.close('c1')).status, 'closed');

  await waitUntil(() => inbox.events.length === 8 && feed.events.length === 8);
  assert.deepEqual(inbox.getBodies(), ['a', 'a', '头疼', 'c']);
  assert.deepEqual((await doctor.history('c1')).events, inbox.events);
  assert.deepEqual((await doctor.list({ status: 'closed' })).conversations.map(({ id }) => id), ['c1']);
  assert.equal((await doctor.state('c1')).last_message.body, 'c');
  assert.equal(await server.admin.request('DELETE', '/v1/conversations/c1'), undefined);
});

test('a write whose response is lost is retried, stored once and not reordered', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  t.mock.method(Math, 'random', () => 0.001);
  let callCount = 0;
  const dropAlternateResponses = async (request) => {
    const response = await fetch(request);
    if (++callCount % 2 === 1) throw new TypeError('connection lost');
    return response;
  };
  const backend = server.createClient('backend', {
    token: signAdminToken,
    fetch: dropAlternateResponses,
  });
  const send = (body) => backend.send({ ...toDoctor, from: 'patient' }, { body, free: false });
  const receipts = await Promise.all(['1', '2', '3'].map(send));
  const stored = receipts.map(({ messages: [{ seq, duplicate }] }) => [seq, duplicate]);
  assert.deepEqual(stored, [[2, true], [3, true], [4, true]]);
  const { rounds, last_seq } = await backend.grant('c1', { rounds: 2 });
  assert.deepEqual([rounds, last_seq], [8, 5]);
});

test('an inbox resumes from a saved cursor', async (t) => {
  const server = await startServer(t);
  const doctor = server.createClient('doctor');
  await server.openConsultation('c1');
  const { value: first } = await doctor.inbox().next();
  await server.createClient('patient').send(toDoctor, { body: 'later' });
  const { value: second } = await doctor.inbox({ cursor: first.cursor }).next();
  assert.deepEqual([first, second].map((page) => page.events.map((event) => event.seq)), [[1], [2]]);
});

test('after a restore, duplicates are dropped and new events with a reused seq are delivered', async (t) => {
  const server = await startServer(t);
  const doctor = server.createClient('doctor');
  const sendText = (...bodies) => doctor.send(toPatient, ...bodies.map((body) => ({ body })));
  await server.openConsultation('c1');
  await sendText('kept');
  server.redis.createBackup();
  await sendText('lost 1', 'lost 2');
  const inbox = collectPages(server.createClient('patient').inbox({ wait: 1 }));
  await waitUntil(() => inbox.getBodies().includes('lost 2'));

  await server.redis.restoreBackup();
  await sendText('new 1', 'new 2', 'new 3');
  await waitUntil(() => inbox.getBodies().includes('new 3'));
  assert.deepEqual(inbox.getBodies(), ['kept', 'lost 1', 'lost 2', 'new 1', 'new 2', 'new 3']);
  assert.deepEqual(inbox.events.map((event) => event.seq), [1, 2, 3, 4, 3, 4, 5]);
  assert.equal(inbox.pages.filter((page) => page.reset).length, 1);
});

test('with long polling disabled, the poll interval is at least retry_after_ms', async (t) => {
  const server = await startServer(t, { MAX_WAIT_SECONDS: '0' });
  const pollTimes = [];
  const fetchSpy = (request) => pollTimes.push(performance.now()) && fetch(request);
  collectPages(server.createClient('patient', { fetch: fetchSpy }).inbox());
  await waitUntil(() => pollTimes.length >= 4);
  assert.ok(pollTimes[3] - pollTimes[1] >= 1990, `${pollTimes}`);
});

test('concurrent calls share one refresh of an expired token', async (t) => {
  const server = await startServer(t);
  let tokenCallCount = 0;
  const token = () => signToken('patient', tokenCallCount++ ? {} : { exp: getEpochSeconds() - 600 });
  const patient = server.createClient('patient', { token });
  await Promise.all([patient.list(), patient.list(), patient.list()]);
  assert.equal(tokenCallCount, 2);
});

test('a call rejects if the refreshed token is rejected too', async (t) => {
  const server = await startServer(t);
  const token = t.mock.fn(() => signToken('patient', { exp: getEpochSeconds() - 600 }));
  await assert.rejects(server.createClient('patient', { token }).list(), { code: 'token_expired' });
  assert.equal(token.mock.callCount(), 2);
});

test('login_replaced stops the client without a token refresh', async (t) => {
  const server = await startServer(t);
  await server.admin.request('PATCH', '/v1/policy', { body: { single_login: true } });
  const token = t.mock.fn(() => signToken('patient', { auth_time: getEpochSeconds() - 100 }));
  const fetchSpy = t.mock.fn(fetch);
  const oldDevice = server.createClient('patient', { token, fetch: fetchSpy });
  await oldDevice.list();
  const rejection = assert.rejects(collectPages(oldDevice.inbox()).done, { code: 'login_replaced' });
  await server.createClient('patient').list();
  await server.openConsultation('c1');
  await rejection;

  const requestCount = fetchSpy.mock.callCount();
  await assert.rejects(oldDevice.send(toDoctor, { body: 'hello?' }), { code: 'login_replaced' });
  assert.deepEqual([fetchSpy.mock.callCount(), token.mock.callCount()], [requestCount, 1]);
});

test('50 clients retry through a 5 s Redis outage with jitter and lose no messages', async (t) => {
  const server = await startServer(t);
  const users = Array.from({ length: 50 }, (_, index) => `p${index}`);
  await Promise.all(users.map((user) => server.openConsultation(user, { asker: user })));
  const retries = [];
  const patients = users.map((user) => {
    const onRetry = (error, delayMs) => retries.push({ user, error, delayMs });
    const client = server.createClient(user, { onRetry });
    const sendText = (body) => client.send({ to: 'doctor', conversation: user }, { body });
    return { sendText, inbox: collectPages(client.inbox()) };
  });
  const doctor = collectPages(server.createClient('doctor').inbox());
  await Promise.all(patients.map(({ sendText }) => sendText('before')));

  await server.redis.stop();
  const sends = patients.map(({ sendText }) => sendText('during'));
  await Promise.all([sleep(5000), waitUntil(() => new Set(retries.map(({ user }) => user)).size === 50)]);
  await server.redis.start();
  await Promise.all([...sends, ...patients.map(({ sendText }) => sendText('after'))]);

  await waitUntil(() => doctor.getBodies().length >= 150);
  await waitUntil(() => patients.every(({ inbox }) => inbox.getBodies().length >= 3));
  assert.equal(doctor.getBodies().length, 150);
  for (const { inbox } of patients) assert.deepEqual(inbox.getBodies(), ['before', 'during', 'after']);
  for (const { error, delayMs } of retries) {
    assert.equal(error.status, 503, error);
    assert.ok(error.retryAfterMs >= 1000 && delayMs >= error.retryAfterMs);
  }
  // The first backoff has the narrowest jitter range, 1 s. Its delays must still cover most 100 ms buckets.
  const firstRetries = users.map((user) => retries.find((retry) => retry.user === user));
  assert.ok(new Set(firstRetries.map(({ delayMs }) => Math.floor(delayMs / 100))).size >= 6);
});
