// Sending files through the client, to the real harness and its object store.

import assert from 'node:assert/strict';
import { openAsBlob, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { createLossyFetch, signToken, startServer } from './support.mjs';

const toDoctor = { to: 'doctor', conversation: 'c1' };
const pdfFile = new File(['results'], '化验单 (1).pdf', { type: 'application/pdf' });

async function downloadLatestFiles(client, conversation = 'c1') {
  const { files } = (await client.state(conversation)).last_message;
  return Promise.all(files.map(async ({ file, name, content_type }) => {
    const response = await fetch((await client.fileAddress(conversation, file)).url);
    return [name, content_type, await response.text()];
  }));
}

test('sendFiles stores one message when every first response is lost', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const patient = server.createClient('patient', { fetch: createLossyFetch(t) });
  const progress = new Set();
  const message = { id: 'm1', body: 'Attached', onProgress: (sent, total) => progress.add(`${sent}/${total}`) };
  await patient.sendFiles(toDoctor, [pdfFile, new Blob(['raw'])], message);
  assert.deepEqual([...progress], ['0/10', '7/10', '10/10']);

  const retryReceipt = await server.createClient('patient').sendFiles(toDoctor, [pdfFile, new Blob(['raw'])], message);
  assert.deepEqual([retryReceipt.messages[0].seq, retryReceipt.messages[0].duplicate], [2, true]);
  assert.deepEqual(await downloadLatestFiles(server.createClient('doctor')), [
    [pdfFile.name, 'application/pdf', 'results'],
    ['file', 'application/octet-stream', 'raw'],
  ]);
});

test('an upload does not block text messages, and a cancelled upload sends nothing', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const fetchWithStalledPut = (request) => (request.method === 'PUT' ? new Promise(() => {}) : fetch(request));
  const patient = server.createClient('patient', { fetch: fetchWithStalledPut });
  const controller = new AbortController();
  const pendingSend = patient.sendFiles(toDoctor, pdfFile, { signal: controller.signal });
  await patient.send(toDoctor, { body: 'Meanwhile' });
  controller.abort();
  await assert.rejects(pendingSend, { name: 'AbortError' });
  assert.equal((await patient.state('c1')).last_seq, 2);
});

test('a 25 MiB file is accepted, and invalid files are rejected', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const patient = server.createClient('patient');
  const maxSizeFile = new Blob([new Uint8Array(25 * 1024 * 1024)]);
  await patient.sendFiles(toDoctor, maxSizeFile);
  await assert.rejects(patient.sendFiles(toDoctor, new Blob([maxSizeFile, 'x'])), { code: 'too_large' });
  await assert.rejects(patient.sendFiles(toDoctor, Array(11).fill(pdfFile)), { code: 'too_large' });
  await assert.rejects(patient.sendFiles(toDoctor, new Blob([])), { status: 400 });
  const wrongChecksumFile = Object.assign(new Blob(['x']), { sha256: '0'.repeat(64) });
  await assert.rejects(patient.sendFiles(toDoctor, wrongChecksumFile), { status: 400 });
  assert.equal((await patient.state('c1')).last_seq, 2);
});

test('sendFiles works in a direct conversation', async (t) => {
  const server = await startServer(t);
  const patient = server.createClient('patient', { token: signToken('patient', { scope: 'chat-rounds/direct' }) });
  const { conversation } = await patient.send({ to: 'doctor' }, { body: 'Hello' });
  await patient.sendFiles({ to: 'doctor', conversation }, pdfFile);
  assert.deepEqual(await downloadLatestFiles(patient, conversation), [[pdfFile.name, 'application/pdf', 'results']]);
});

test('send and sendFiles find the recipient of a direct conversation from its id', async (t) => {
  const server = await startServer(t);
  const [patient, doctor] = ['patient', 'doctor'].map((user) =>
    server.createClient(user, { token: signToken(user, { scope: 'chat-rounds/direct' }) }));
  const { conversation } = await patient.send({ to: 'doctor' }, { body: 'Hello' });
  await patient.sendFiles({ conversation }, pdfFile);
  await doctor.sendFiles({ conversation }, pdfFile);
  await Promise.all(['1', '2'].map((body) => doctor.send({ conversation }, { body })));
  await server.admin.send({ conversation, from: 'patient' }, { body: '3', free: false });
  await assert.rejects(server.admin.send({ conversation }, { body: 'x' }), { code: 'wrong_recipient' });
  await assert.rejects(patient.send({ conversation, to: 'other' }, { body: 'x' }), { code: 'wrong_recipient' });
  const { events } = await patient.history(conversation);
  assert.deepEqual(events.map(({ to, body, files }) => [to, body || files.length]),
    [['doctor', 'Hello'], ['doctor', 1], ['patient', 1], ['patient', '1'], ['patient', '2'], ['doctor', '3']]);
});

test('an exception from onProgress rejects sendFiles without a retry', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const onRetry = t.mock.fn();
  const patient = server.createClient('patient', { onRetry, giveUpAfterMs: 2000 });
  const onProgress = () => assert.fail('bug in the app');
  await assert.rejects(patient.sendFiles(toDoctor, pdfFile, { onProgress }), /bug in the app/);
  assert.deepEqual([onRetry.mock.callCount(), (await patient.state('c1')).last_seq], [0, 1]);
});

test('a file that changes on disk during the upload rejects sendFiles without a retry', async (t) => {
  const server = await startServer(t);
  await server.openConsultation('c1');
  const path = join(server.redis.directory, 'results.txt');
  writeFileSync(path, 'first version');
  const changeFileAndFail = (request) => {
    if (request.method !== 'PUT') return fetch(request);
    writeFileSync(path, 'a longer second version');
    throw new TypeError('Failed to fetch');
  };
  const onRetry = t.mock.fn();
  const patient = server.createClient('patient', { fetch: changeFileAndFail, onRetry, giveUpAfterMs: 2000 });
  await assert.rejects(patient.sendFiles(toDoctor, await openAsBlob(path)), { name: 'NotReadableError' });
  assert.equal(onRetry.mock.callCount(), 0);
});
