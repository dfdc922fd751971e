// Token refresh when the gateway's 401 is hidden by CORS, and when the login service fails.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { createToken, HOUR, MINUTE, MockGateway } from './mock-gateway.mjs';

const list = (client) => client.request('GET', '/v1/inbox');

/** A browser reports a response without CORS headers as a network error. */
function createGatewayWithoutCorsOn401(t) {
  return Object.assign(new MockGateway(t), { unauthorizedResponse: () => Promise.reject(new TypeError('CORS')) });
}

test('an expired token is refreshed when the 401 has no CORS headers', async (t) => {
  const gateway = createGatewayWithoutCorsOn401(t);
  const token = t.mock.fn(() => createToken(MINUTE));
  const client = gateway.createClient({ token, giveUpAfterMs: 5000 });
  await list(client);
  await gateway.advanceTime(HOUR, MINUTE);
  await Promise.all([list(client), gateway.advanceTime(6000)]);
  assert.equal(token.mock.callCount(), 2);
});

test('the token is refreshed after a network error even if the device clock says that it is valid', async (t) => {
  const gateway = createGatewayWithoutCorsOn401(t);
  const client = gateway.createClient({ giveUpAfterMs: 5000 });
  await list(client);
  await gateway.advanceTime(MINUTE, MINUTE);
  gateway.clockOffsetMs = HOUR - 30_000;
  await Promise.all([list(client), gateway.advanceTime(6000)]);
});

test('an expired token that cannot be refreshed rejects with 401 instead of retrying forever', async (t) => {
  const gateway = createGatewayWithoutCorsOn401(t);
  const client = gateway.createClient({ token: createToken(-HOUR), giveUpAfterMs: 5000 });
  await Promise.all([assert.rejects(list(client), { status: 401, code: 'token_expired' }), gateway.advanceTime(6000)]);
});

test('a network outage is retried even if the device clock says that the token has expired', async (t) => {
  const gateway = new MockGateway(t);
  const fetch = async () => (Date.now() < 9000 ? Promise.reject(new TypeError('offline')) : Response.json('ok'));
  const client = gateway.createClient({ token: createToken(-HOUR), fetch });
  assert.equal((await Promise.all([list(client), gateway.advanceTime(20_000)]))[0], 'ok');
});

const errorPages = ['<html>\n<h1>502 Bad Gateway</h1>\n</html>', 'Bad Gateway', '{"message":"Internal server error"}'];
for (const errorPage of [...errorPages, '']) {
  test(`the inbox resumes after the token function returns ${JSON.stringify(errorPage)} for 9 s`, async (t) => {
    const gateway = new MockGateway(t);
    const isLoginServiceDown = () => Date.now() >= MINUTE && Date.now() < MINUTE + 9000;
    const inbox = gateway.startInbox({ token: () => (isLoginServiceDown() ? errorPage : createToken(HOUR)) });
    inbox.done.catch(() => {});
    await gateway.advanceTime(MINUTE, 1000);
    gateway.broadcastFrame({ type: 'closing', code: 'token_expired' });
    gateway.appendMessage('during the outage');
    await gateway.advanceTime(30_000);
    assert.deepEqual(inbox.getBodies(), ['during the outage']);
  });
}

test('an error page from the first call of the token function is retried', async (t) => {
  const gateway = new MockGateway(t);
  const results = [...errorPages, createToken(HOUR)];
  await Promise.all([list(gateway.createClient({ token: () => results.shift() })), gateway.advanceTime(10_000)]);
  assert.deepEqual(results, []);
});

test('a token function that returns the token inside other text is rejected immediately', async (t) => {
  const gateway = new MockGateway(t);
  const jwt = `eyJhbGciOiJIUzI1NiJ9.${createToken(HOUR).split('.')[1]}.x`;
  for (const text of [`Bearer ${jwt}`, JSON.stringify({ token: jwt })]) {
    await assert.rejects(list(gateway.createClient({ token: () => text })), { status: 401, message: /`token`/ });
  }
});
