// The inbox over a WebSocket, with lost frames, closed sockets and expiring tokens.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { createToken, HOUR, MINUTE, MockGateway } from './mock-gateway.mjs';

/** Starts one client and advances time until its connection is stable. */
async function startConnectedInbox(t, options, position) {
  const gateway = new MockGateway(t);
  const inbox = gateway.startInbox(options, position);
  await gateway.advanceTime(2 * MINUTE, 500);
  return { gateway, inbox, log: gateway.log };
}

test('a pushed message needs no request from its recipient', async (t) => {
  const { gateway, inbox, log } = await startConnectedInbox(t);
  for (const body of ['a', 'b', 'c']) gateway.appendMessage(body);
  await gateway.advanceTime(100);
  assert.deepEqual(inbox.getBodies(), ['a', 'b', 'c']);
  assert.deepEqual([log.tickets.length, log.frames.length, log.polls.length], [1, 1, 0]);
  assert.ok(inbox.pages.every((page) => page.live));
});

test('a backlog is synced frame by frame, and an oversized event is polled', async (t) => {
  const gateway = new MockGateway(t);
  const sentBodies = Array.from({ length: 8 }, (_, index) => `${index}`);
  for (const body of sentBodies) gateway.appendMessage(body);
  const inbox = gateway.startInbox();
  await gateway.advanceTime(1000);
  assert.deepEqual([inbox.getBodies(), gateway.log.polls.length], [sentBodies, 0]);

  gateway.appendMessage('large', { isLarge: true });
  await gateway.advanceTime(200);
  gateway.appendMessage('small');
  await gateway.advanceTime(200);
  assert.deepEqual([inbox.getBodies(), gateway.log.polls.length], [[...sentBodies, 'large', 'small'], 1]);
});

test('a duplicate frame is ignored, and a gap triggers one sync request', async (t) => {
  const { gateway, inbox, log } = await startConnectedInbox(t);
  gateway.getFrameDelays = () => [0, 0];
  gateway.appendMessage('duplicated');
  await gateway.advanceTime(500);
  assert.equal(log.frames.length, 1);

  gateway.getFrameDelays = () => [];
  gateway.appendMessage('lost');
  gateway.getFrameDelays = () => [0];
  gateway.appendMessage('next');
  gateway.appendMessage('last');
  await gateway.advanceTime(100);
  assert.equal(log.frames.length, 2);
  await gateway.advanceTime(500);
  assert.deepEqual([inbox.getBodies(), log.polls.length], [['duplicated', 'lost', 'next', 'last'], 0]);
});

for (let seed = 1; seed <= 12; seed++) {
  test(`with dropped, duplicated and reordered frames, events arrive once and in order (seed ${seed})`, async (t) => {
    const gateway = new MockGateway(t, seed);
    const { random } = Math;
    gateway.getFrameDelays = () =>
      [0.8, 0.3].filter((probability) => random() < probability).map(() => random() * 1500);
    // `seen` is disabled, because it would mask duplicates that the cursor alone must prevent.
    const inbox = gateway.startInbox({ token: () => createToken(30_000) }, { seen: { get() {}, set() {} } });
    const sentBodies = Array.from({ length: 200 }, (_, index) => `${index}`);
    for (const body of sentBodies) {
      gateway.appendMessage(body, { isLarge: random() < 0.03 });
      if (random() < 0.02) for (const socket of gateway.sockets) socket.close();
      await gateway.advanceTime(random() * 800);
    }
    await gateway.advanceTime(MINUTE, 500);
    assert.deepEqual(inbox.getBodies(), sentBodies);
  });
}

test('the client polls while push is failing, and resumes push when it recovers', async (t) => {
  const gateway = new MockGateway(t);
  gateway.getFrameDelays = () => [];
  const inbox = gateway.startInbox();
  gateway.appendMessage('first');
  await gateway.advanceTime(3200);
  assert.deepEqual(inbox.getBodies(), ['first']);
  for (let minute = 0; minute < 20; minute++) {
    await gateway.advanceTime(MINUTE, 1000);
    gateway.appendMessage('polled');
    await gateway.advanceTime(100);
    assert.equal(inbox.events.length, minute + 2);
  }
  assert.ok(gateway.log.tickets.length < 30 && !inbox.pages.some((page) => page.live));

  gateway.getFrameDelays = () => [0];
  await gateway.advanceTime(6 * MINUTE, 1000);
  const pollCount = gateway.log.polls.length;
  gateway.appendMessage('pushed');
  await gateway.advanceTime(MINUTE, 1000);
  assert.deepEqual([inbox.getBodies().at(-1), gateway.log.polls.length], ['pushed', pollCount]);
});

test('if push is disabled, the client requests one ticket and then polls', async (t) => {
  const gateway = new MockGateway(t);
  gateway.ticketStatus = 404;
  const inbox = gateway.startInbox();
  await gateway.advanceTime(HOUR, 10_000);
  gateway.appendMessage('polled');
  await gateway.advanceTime(100);
  assert.deepEqual([inbox.getBodies(), gateway.log.tickets, gateway.log.polls[0]], [['polled'], [0], 0]);
});

test('an idle client stays connected with one socket and about 15 frames per one-hour token', async (t) => {
  const { gateway, log } = await startConnectedInbox(t);
  for (let minute = 2; minute < 10 * 58; minute++) {
    await gateway.advanceTime(MINUTE, 2000);
    assert.ok(gateway.sockets.size >= 1);
  }
  assert.deepEqual([log.tickets.length, log.polls.length], [10, 0]);
  assert.ok(log.frames.length <= 155, `${log.frames.length} frames`);
  assert.ok(log.frames.slice(1).every((at, index) => at - log.frames[index] <= 4 * MINUTE + 2000));
});

test('with a long-lived token, the socket is renewed before the two-hour connection limit', async (t) => {
  const { gateway, log } = await startConnectedInbox(t, { token: createToken(100_000 * 24 * HOUR) });
  await gateway.advanceTime(2 * HOUR, 5000);
  assert.equal(log.tickets.length, 2);
  assert.ok(log.tickets[1] > 117 * MINUTE && log.tickets[1] < 120 * MINUTE);
  assert.equal(gateway.sockets.size, 1);
});

test('the socket is not renewed while the token function returns the same token', async (t) => {
  const token = () => createToken(HOUR * Math.floor((Date.now() + 20_000) / HOUR + 1) - Date.now());
  const { gateway, log } = await startConnectedInbox(t, { token });
  await gateway.advanceTime(HOUR, 1000);
  assert.deepEqual([log.tickets.length, log.polls.length], [2, 0]);
  assert.ok(log.tickets[1] < HOUR);
});

test('a token_expired frame refreshes the token and loses no events', async (t) => {
  const token = t.mock.fn(() => createToken(HOUR));
  const { gateway, inbox } = await startConnectedInbox(t, { token });
  gateway.broadcastFrame({ type: 'closing', code: 'token_expired' });
  gateway.appendMessage('meanwhile');
  await gateway.advanceTime(200);
  assert.deepEqual([inbox.getBodies(), token.mock.callCount()], [['meanwhile'], 2]);
  await gateway.advanceTime(6000);
  assert.equal(gateway.sockets.size, 1);
});

test('a login_replaced frame rejects the iterator and every call', async (t) => {
  const { gateway, inbox, log } = await startConnectedInbox(t);
  gateway.broadcastFrame({ type: 'closing', code: 'login_replaced' });
  await Promise.all([assert.rejects(inbox.done, { status: 401, code: 'login_replaced' }), gateway.advanceTime(MINUTE)]);
  await assert.rejects(inbox.client.list(), { code: 'login_replaced' });
  assert.deepEqual([log.tickets.length, gateway.sockets.size], [1, 0]);
});

test('after too_many_sockets, the client polls and reconnects only on catchUp', async (t) => {
  const { gateway, inbox, log } = await startConnectedInbox(t);
  gateway.broadcastFrame({ type: 'closing', code: 'too_many_sockets' });
  await gateway.advanceTime(20 * MINUTE, 5000);
  gateway.appendMessage('polled');
  await gateway.advanceTime(100);
  assert.deepEqual([inbox.getBodies(), log.tickets.length], [['polled'], 1]);
  inbox.client.catchUp();
  await gateway.advanceTime(500);
  assert.equal(gateway.sockets.size, 1);
});

test('clients that disconnect together reconnect with jitter and do not poll', async (t) => {
  const { gateway, log } = await startConnectedInbox(t);
  for (let index = 0; index < 99; index++) gateway.startInbox();
  await gateway.advanceTime(2 * MINUTE, 1000);
  for (const socket of gateway.sockets) socket.close();
  await gateway.advanceTime(6000);
  assert.deepEqual([gateway.sockets.size, log.polls.length], [100, 0]);
  assert.ok(new Set(log.tickets.slice(100)).size > 25);
});

test('catchUp recovers from a lost frame and from a half-open socket', async (t) => {
  const { gateway, inbox } = await startConnectedInbox(t);
  gateway.getFrameDelays = () => [];
  gateway.appendMessage('lost');
  gateway.getFrameDelays = () => [0];
  inbox.client.catchUp();
  await gateway.advanceTime(200);
  assert.deepEqual(inbox.getBodies(), ['lost']);

  gateway.getFrameDelays = () => [];
  gateway.appendMessage('asleep');
  inbox.client.catchUp();
  await gateway.advanceTime(5200);
  assert.deepEqual(inbox.getBodies(), ['lost', 'asleep']);
});

test('markPresent sends one frame in 45 s', async (t) => {
  const { gateway, inbox, log } = await startConnectedInbox(t);
  for (let second = 0; second < 100; second++) {
    inbox.client.markPresent();
    await gateway.advanceTime(1000, 500);
  }
  assert.deepEqual(log.frames.slice(1), [120_000, 165_000, 210_000]);
});

test('typing frames call onTyping, and unknown or malformed frames are ignored', async (t) => {
  const onTyping = t.mock.fn();
  const { gateway, inbox, log } = await startConnectedInbox(t, {}, { onTyping });
  const invalidFrames = ['{"truncated', 'null', { type: 'unknown' }, { message: 'Forbidden' }];
  for (const frame of invalidFrames) gateway.broadcastFrame(frame);
  gateway.broadcastFrame({ type: 'typing', conversation: 'c', from: 'doctor' });
  gateway.appendMessage('still here');
  await gateway.advanceTime(200);
  assert.deepEqual(onTyping.mock.calls.map((call) => call.arguments), [[{ conversation: 'c', from: 'doctor' }]]);
  assert.deepEqual([inbox.getBodies(), log.tickets.length], [['still here'], 1]);
});

test('a slow consumer loses its socket but no events, and ending the iteration closes the socket', async (t) => {
  const gateway = new MockGateway(t);
  const pages = gateway.createClient().inbox();
  await Promise.all([pages.next(), gateway.advanceTime(11_000)]);
  assert.equal(gateway.sockets.size, 0);
  gateway.appendMessage('while away');
  const [{ value }] = await Promise.all([pages.next(), gateway.advanceTime(500)]);
  assert.deepEqual([value.events[0].body, gateway.sockets.size], ['while away', 1]);
  await Promise.all([pages.return(), gateway.advanceTime(100)]);
  assert.equal(gateway.sockets.size, 0);
});
