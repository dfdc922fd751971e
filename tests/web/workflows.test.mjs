// Queues, corrections and erasure through the client, against the real harness.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { createLossyFetch, signAdminToken, signToken, startServer, waitUntil } from './support.mjs';

const address = { conversation: 'c1' };
const getIds = ({ conversations }) => conversations.map(({ id }) => id);

test('a consultation is queued, assigned once, answered, reassigned and corrected', async (t) => {
  const server = await startServer(t);
  const [patient, dayDoctor, nightDoctor] = ['patient', 'day', 'night'].map((user) => server.createClient(user));
  const token = signAdminToken();
  const backend = server.createClient('backend', { token, fetch: createLossyFetch(t) });
  await backend.open('c1', { asker: 'patient', queue: 'skin', rounds: 1 });
  await patient.send(address, { body: 'A rash' });
  await backend.notice('c1', { author: 'triage-bot', body: 'A doctor is coming' });
  for (const query of [{ queue: 'skin' }, { all: true }, { waiting_on: 'responder' }]) {
    assert.deepEqual(getIds(await server.admin.list(query)), ['c1']);
  }

  assert.equal((await backend.assign('c1', { responder: 'day' })).responder, 'day');
  await assert.rejects(backend.assign('c1', { responder: 'night' }), { code: 'assignment_changed' });
  const { messages: [dose] } = await dayDoctor.send(address, { body: '500 mg' });
  await backend.assign('c1', { responder: 'night', replaces: 'day' });
  await assert.rejects(dayDoctor.state('c1'), { status: 404 });

  await nightDoctor.send(address, { body: '50 mg', replaces: dose.seq });
  await nightDoctor.send(address, { body: 'Allergies?', free: true, invites_reply: true });
  const { messages: [mistake] } = await patient.send(address, { body: 'Meant for somebody else' });
  await patient.retract('c1', mistake.seq);

  const { events } = await patient.history('c1');
  const kinds = events.map(({ kind }) => kind).filter((kind) => ['notice', 'assigned'].includes(kind));
  assert.deepEqual(kinds, ['notice', 'assigned', 'assigned']);
  const bodies = events.filter(({ kind }) => kind === 'message').map(({ body }) => body);
  assert.deepEqual(bodies, ['A rash', '', '50 mg', 'Allergies?', '']);
});

test('erase removes a conversation, and eraseUser removes a user', async (t) => {
  const server = await startServer(t);
  await Promise.all([server.openConsultation('c1'), server.openConsultation('c2')]);
  await server.admin.erase('c1');
  assert.equal((await server.admin.history('c1')).events.at(-1).kind, 'erased');

  const erasure = await server.admin.eraseUser('request-1', 'patient');
  assert.deepEqual(erasure, { status: 'pending', conversation_count: 2 });
  await waitUntil(async () => (await server.admin.eraseUser('request-1', 'patient')).status === 'done');
  assert.equal((await server.createClient('doctor').state('c2')).asker, null);
});

test('a responder claims once, writes a note once, and voids an answer by its id', async (t) => {
  const server = await startServer(t);
  const token = signToken('doctor', { queues: ['skin'] });
  const doctor = server.createClient('doctor', { token, fetch: createLossyFetch(t) });
  for (const id of ['c1', 'c2']) await server.admin.open(id, { asker: 'patient', queue: 'skin', rounds: 1 });
  await server.createClient('patient').send({ conversation: 'c2' }, { body: 'A rash' });
  const { id } = await doctor.claim('skin');
  const { queues } = await doctor.queues();
  assert.deepEqual(queues.map(({ name, waiting_count }) => [name, waiting_count]), [['skin', 1]]);
  assert.notEqual((await doctor.claim('skin')).id, id);
  assert.equal(await doctor.claim('skin'), undefined);

  await doctor.note('c2', { body: 'Private' });
  await doctor.send({ conversation: 'c2' }, { id: 'answer', body: 'For another patient' });
  await doctor.retract('c2', { message_id: 'answer', void_round: true });
  assert.equal((await doctor.state('c2')).rounds_left, 1);
  assert.deepEqual(getIds(await doctor.list({ waiting_on: 'responder' })), ['c2']);
  const { events } = await doctor.history('c2');
  assert.deepEqual(events.filter(({ kind }) => kind === 'note').map(({ body }) => body), ['Private']);
});

test('after a restore, a resent correction replaces its target and not the message with its old seq', async (t) => {
  const server = await startServer(t);
  const doctor = server.createClient('doctor');
  await server.openConsultation('c1');
  server.redis.createBackup();
  const messages = [{ id: 'dose', body: '500 mg' }, { id: 'fix', body: '50 mg', replaces_id: 'dose' }];
  for (const message of messages) await doctor.send(address, message);
  await server.redis.restoreBackup();
  await doctor.send(address, { body: 'Rest' });
  for (const message of messages) await doctor.send(address, message);
  const { events } = await doctor.history('c1');
  assert.deepEqual(events.filter(({ kind }) => kind === 'message').map(({ body }) => body), ['Rest', '', '50 mg']);
});

test('transcript returns HTML as text and FHIR as an object, and search needs an archive', async (t) => {
  const server = await startServer(t);
  const patient = server.createClient('patient');
  await server.openConsultation('c1');
  await patient.send(address, { body: 'A rash' });
  assert.match(await patient.transcript('c1'), /<html.*A rash/s);
  assert.equal((await patient.transcript('c1', { format: 'fhir' })).resourceType, 'Bundle');
  await assert.rejects(patient.search({ query: 'rash' }), { status: 404 });
});
