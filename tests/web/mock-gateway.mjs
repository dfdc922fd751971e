// An in-memory mock of the API and its WebSocket gateway, on fake timers. It has one inbox, and can drop,
// duplicate and delay frames.

import { setImmediate as flushMicrotasks } from 'node:timers/promises';

import { ChatClient } from '../../local/web/chat-rounds.js';
import { collectPages } from './support.mjs';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
const EVENTS_PER_FRAME = 3;

export function createToken(ttlMs) {
  return `e30.${Buffer.from(JSON.stringify({ exp: (Date.now() + ttlMs) / 1000 })).toString('base64url')}.x`;
}

export class MockGateway {
  events = [];
  /** The arrival time of each ticket request, poll and client frame. */
  log = { tickets: [], polls: [], frames: [] };
  sockets = new Set();
  /** Returns the delay of each delivered copy of a frame: `[]` drops it, and `[0, 0]` duplicates it. */
  getFrameDelays = () => [0];
  ticketStatus = 200;
  /** How far the server's clock is ahead of the client's. */
  clockOffsetMs = 0;
  unauthorizedResponse = () => Response.json({ code: 'token_expired' }, { status: 401 });
  #pollResolvers = new Set();
  #testContext;

  /** Seeds `Math.random`, so that a failure is reproducible. */
  constructor(t, seed = 1) {
    this.#testContext = t;
    t.mock.method(Math, 'random', () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32);
    t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  }

  /** Creates a client and collects its inbox in the background. */
  startInbox(options = {}, position = {}) {
    const client = this.createClient(options);
    return Object.assign(collectPages(client.inbox(position)), { client });
  }

  createClient(options = {}) {
    const client = new ChatClient({
      url: 'http://127.0.0.1',
      token: () => createToken(HOUR),
      fetch: (request) => this.#handleRequest(request),
      WebSocket: MockWebSocket.bind(null, this),
      ...options,
    });
    this.#testContext.after(() => client.stop());
    return client;
  }

  async advanceTime(durationMs, stepMs = 100) {
    for (let remainingMs = durationMs; remainingMs > 0; remainingMs -= stepMs) {
      await flushMicrotasks();
      this.#testContext.mock.timers.tick(stepMs);
    }
    await flushMicrotasks();
  }

  /** Stores and pushes a message. One with `isLarge` does not fit in a frame. */
  appendMessage(body, { isLarge = false } = {}) {
    const seq = this.events.length + 1;
    this.events.push({ conversation: 'c', seq, at: new Date().toISOString(), kind: 'message', body, isLarge });
    for (const socket of this.sockets) socket.pushPage(seq === 1 ? '' : String(seq - 1));
    for (const resolve of this.#pollResolvers) resolve();
  }

  broadcastFrame(frame) {
    for (const socket of this.sockets) socket.pushFrame(frame);
  }

  getPage(after, limit) {
    const events = this.events.slice(Number(after), Number(after) + limit);
    const end = Number(after) + events.length;
    return { events, cursor: end ? String(end) : '', more: end < this.events.length, reset: false };
  }

  acceptsToken(token) {
    const payload = token.split('.')[1];
    return payload && JSON.parse(Buffer.from(payload, 'base64url')).exp * 1000 > Date.now() + this.clockOffsetMs;
  }

  async #handleRequest({ method, url, headers }) {
    const { pathname, searchParams } = new URL(url);
    if (pathname === '/healthz') return new Response();
    const token = headers.get('authorization').slice('Bearer '.length);
    if (!this.acceptsToken(token)) return this.unauthorizedResponse();
    if (pathname === '/v1/sockets') {
      this.log.tickets.push(Date.now());
      // The token serves as the socket's URL, so that MockWebSocket can check its expiry.
      return Response.json({ url: token }, { status: this.ticketStatus });
    }
    if (pathname.endsWith('/typing')) return new Response(null, { status: 204 });
    if (method === 'POST') {
      this.appendMessage('own');
      await flushMicrotasks();
      return Response.json({ conversation: 'c', messages: [{ seq: this.events.length }] });
    }
    this.log.polls.push(Date.now());
    const [after, wait] = [searchParams.get('after') ?? '', Number(searchParams.get('wait'))];
    if (Number(after) === this.events.length && wait > 0) {
      await new Promise((resolve) => this.#pollResolvers.add(resolve) && setTimeout(resolve, wait * 1000));
    }
    const page = this.getPage(after, 100);
    return Response.json({ ...page, retry_after_ms: page.events.length === 0 && wait === 0 ? 1000 : 0 });
  }
}

class MockWebSocket extends EventTarget {
  #gateway;
  #token;

  constructor(gateway, token) {
    super();
    this.#gateway = gateway;
    this.#token = token;
    this.#emit('open');
  }

  send(text) {
    this.#gateway.log.frames.push(Date.now());
    this.#gateway.sockets.add(this);
    this.pushPage(JSON.parse(text).after);
  }

  close() {
    this.#gateway.sockets.delete(this);
    this.#emit('close');
  }

  pushPage(after) {
    const page = this.#gateway.getPage(after, EVENTS_PER_FRAME);
    if (!this.#gateway.acceptsToken(this.#token)) this.pushFrame({ type: 'closing', code: 'token_expired' });
    else if (page.events.some((event) => event.isLarge)) this.pushFrame({ type: 'behind' });
    else this.pushFrame({ type: 'page', after, ...page });
  }

  pushFrame(frame) {
    const data = typeof frame === 'string' ? frame : JSON.stringify(frame);
    for (const delayMs of this.#gateway.getFrameDelays(frame)) this.#emit('message', data, delayMs);
  }

  #emit(type, data, delayMs = 0) {
    const dispatch = () => this.dispatchEvent(Object.assign(new Event(type), { data }));
    if (delayMs > 0) setTimeout(dispatch, delayMs);
    else queueMicrotask(dispatch);
  }
}
