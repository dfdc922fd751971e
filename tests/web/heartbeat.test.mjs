// Detection of a half-open socket: one that a NAT has dropped without closing it.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { HOUR, MINUTE, MockGateway } from './mock-gateway.mjs';

const address = { conversation: 'c' };
const getGaps = (times) => times.slice(1).map((time, index) => time - times[index]);

async function startConnectedInbox(t, position) {
  const gateway = new MockGateway(t);
  const inbox = gateway.startInbox({}, position);
  await gateway.advanceTime(MINUTE, 500);
  return { gateway, inbox, client: inbox.client, log: gateway.log };
}

function emulateBrowser(t) {
  globalThis.document = Object.assign(new EventTarget(), { hidden: false });
  globalThis.window = new EventTarget();
  t.after(() => {
    delete globalThis.document;
    delete globalThis.window;
  });
}

const writes = {
  send: (client) => client.send(address, { body: 'own' }),
  markRead: (client) => client.markRead('c', 1),
  close: (client) => client.close('c'),
};
for (const [name, write] of Object.entries(writes)) {
  test(`a ${name} that is not echoed is delivered by polling within 8 s`, async (t) => {
    const { gateway, inbox, client } = await startConnectedInbox(t);
    gateway.getFrameDelays = () => [];
    await write(client);
    await gateway.advanceTime(8000);
    assert.equal(inbox.events.length, 1);
  });
}

test('an echoed write and a typing indicator cause no extra frame', async (t) => {
  const { gateway, inbox, client, log } = await startConnectedInbox(t);
  await client.send(address, { body: 'echoed before the response' });
  gateway.getFrameDelays = () => [500];
  await client.send(address, { body: 'echoed after the response' });
  await gateway.advanceTime(10_000);
  await client.typing('c');
  await gateway.advanceTime(10_000);
  assert.deepEqual([inbox.events.length, log.frames.length, log.polls.length], [2, 1, 0]);
});

test('a gateway frame without a type counts neither as an echo nor as a sync response', async (t) => {
  const { gateway, inbox, client } = await startConnectedInbox(t);
  gateway.getFrameDelays = (frame) => (frame.type ? [] : [0]);
  await client.send(address, { body: 'own' });
  for (let second = 0; second < 8; second++) {
    gateway.broadcastFrame({ message: 'Internal server error', connectionId: 'a', requestId: 'b' });
    await gateway.advanceTime(1000);
  }
  assert.deepEqual(inbox.getBodies(), ['own']);
});

test('idle heartbeats are at most 4 minutes apart', async (t) => {
  const { gateway, log } = await startConnectedInbox(t);
  await gateway.advanceTime(HOUR / 2, 1000);
  assert.ok(log.frames.length >= 8 && Math.max(...getGaps(log.frames)) <= 4 * MINUTE, `${log.frames}`);
});

test('heartbeats are 30 s apart only while a visible page awaits a reply', async (t) => {
  emulateBrowser(t);
  const { gateway, client, log } = await startConnectedInbox(t);
  const countFramesIn3Minutes = async () => {
    const countBefore = log.frames.length;
    await gateway.advanceTime(3 * MINUTE, 1000);
    return log.frames.length - countBefore;
  };
  await client.send(address, { body: 'question' });
  assert.ok(await countFramesIn3Minutes() >= 6);
  document.hidden = true;
  assert.equal(await countFramesIn3Minutes(), 0);
  document.hidden = false;
  assert.ok(await countFramesIn3Minutes() >= 6);
  gateway.appendMessage('answer');
  assert.equal(await countFramesIn3Minutes(), 0);
});

test('isAwaitingReply selects the 30 s heartbeat without a send', async (t) => {
  const { gateway, inbox } = await startConnectedInbox(t, { isAwaitingReply: () => true });
  gateway.getFrameDelays = () => [];
  gateway.appendMessage('answer');
  await gateway.advanceTime(36_000);
  assert.deepEqual(inbox.getBodies(), ['answer']);
});
