// Helpers for the client's tests: a real Redis and harness, tokens, and polling for conditions.

import { spawn } from 'node:child_process';
import { createHmac, randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { ChatClient } from '../../local/web/chat-rounds.js';

const HARNESS_BINARY = fileURLToPath(new URL('../../target/debug/chat-rounds', import.meta.url));
const JWT_SECRET = randomBytes(32).toString('hex');
const WAIT_TIMEOUT_MS = 60_000;

export const getEpochSeconds = () => Math.floor(Date.now() / 1000);

export function signToken(sub, claims = {}) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const now = getEpochSeconds();
  const signingInput = `${encode({ alg: 'HS256' })}.${encode({ sub, exp: now + 3600, auth_time: now, ...claims })}`;
  return `${signingInput}.${createHmac('sha256', JWT_SECRET).update(signingInput).digest('base64url')}`;
}

export const signAdminToken = () => signToken('backend', { scope: 'chat-rounds/admin' });

export async function waitUntil(condition) {
  for (const deadline = Date.now() + WAIT_TIMEOUT_MS; !(await condition()); await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${condition}`);
  }
}

/** Returns the match in the first matching line of stdout, or undefined if the process exits without one. */
async function waitForOutput(child, pattern) {
  for await (const line of createInterface(child.stdout)) {
    if (!pattern.test(line)) continue;
    // Discard the remaining output after the line reader has closed, so that the pipe never fills.
    setImmediate(() => child.stdout.resume());
    return pattern.exec(line);
  }
}

async function killProcess(child) {
  if (child?.kill('SIGKILL')) await once(child, 'exit');
}

/** A `redis-server` process that can be stopped, restarted on the same port, and restored from a backup. */
class RedisServer {
  directory = mkdtempSync(join(tmpdir(), 'chat-rounds-'));
  port;
  #process;

  async start() {
    const isRestart = this.port !== undefined;
    for (let attempt = 0; attempt < 5; attempt++) {
      // Below the ephemeral range, so that no outgoing connection takes the port while Redis is stopped.
      if (!isRestart) this.port = randomInt(10_000, 30_000);
      const address = ['--bind', '127.0.0.1', '--port', this.port];
      const persistence = ['--dir', this.directory, '--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
      this.#process = spawn('redis-server', [...address, ...persistence]);
      if (await waitForOutput(this.#process, /Ready to accept connections/)) return;
    }
    throw new Error(`redis-server did not start on port ${this.port}`);
  }

  stop() {
    return killProcess(this.#process);
  }

  createBackup() {
    cpSync(join(this.directory, 'appendonlydir'), join(this.directory, 'backup'), { recursive: true });
  }

  async restoreBackup() {
    await this.stop();
    cpSync(join(this.directory, 'backup'), join(this.directory, 'appendonlydir'), { recursive: true });
    await this.start();
  }
}

/** Starts Redis and the harness for one test. Both, and the test's clients, are stopped after it. */
export async function startServer(t, settings = {}) {
  const redis = new RedisServer();
  const [clients, processes] = [[], []];
  t.after(async () => {
    for (const client of clients) client.stop();
    await Promise.all([...processes.map(killProcess), redis.stop()]);
    rmSync(redis.directory, { recursive: true });
  });
  await redis.start();
  const harness = spawn(HARNESS_BINARY, ['serve', '--listen', '127.0.0.1:0'], {
    env: { REDIS_URL: `redis://127.0.0.1:${redis.port}`, JWT_SECRET, ...settings },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  processes.push(harness);
  const address = await waitForOutput(harness, /^Listening on .*:(\d+)$/);
  if (!address) throw new Error('The harness exited before it listened');
  const url = `http://127.0.0.1:${address[1]}`;

  const createClient = (user, options = {}) => {
    clients.push(new ChatClient({ url, token: () => signToken(user), WebSocket: null, ...options }));
    return clients.at(-1);
  };
  const admin = createClient('backend', { token: signAdminToken });
  const openConsultation = (id, terms) => admin.open(id, { asker: 'patient', responder: 'doctor', ...terms });
  return { url, redis, admin, createClient, openConsultation };
}

/** Consumes an inbox or the feed in the background. */
export function collectPages(iterator) {
  const collector = { events: [], pages: [], getBodies: () => collector.events.flatMap((event) => event.body ?? []) };
  collector.done = (async () => {
    for await (const page of iterator) {
      collector.pages.push(page);
      collector.events.push(...page.events);
    }
  })();
  return collector;
}

/** Returns a `fetch` that drops the first response to each distinct request. Also minimizes the backoff jitter. */
export function createLossyFetch(t) {
  t.mock.method(Math, 'random', () => 0.001);
  const droppedKeys = new Set();
  return async (request) => {
    const key = `${request.method} ${new URL(request.url).pathname} ${await request.clone().text()}`;
    const response = await fetch(request);
    if (droppedKeys.has(key)) return response;
    droppedKeys.add(key);
    throw new TypeError('connection lost');
  };
}
