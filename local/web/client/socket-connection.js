// The protocol on one WebSocket. The client sends only sync requests, `{"after": CURSOR}`, one at a time, and the
// server responds to each with a `page` or a `behind` frame. A sync request also serves as the heartbeat.
//
// A NAT can drop a connection without closing it. The client detects that by a sync request that times out, which
// it sends periodically and whenever one of its own writes is not echoed.

import { ChatError, createNamedError } from './errors.js';
import { randomBetween } from './timing.js';

/**
 * @typedef {{ events: import('./types.js').ChatEvent[], cursor: string, more: boolean, reset: boolean }} EventBatch
 * @typedef {EventBatch & { type: 'page', after: string } | { type: 'behind' } |
 *   import('./types.js').Typing & { type: 'typing' } |
 *   { type: 'error' | 'closing', code: string, detail?: string }} Frame
 * @typedef {{ getCursor: () => string, onFrame: (frame: Frame) => void,
 *   isAwaitingReply: () => boolean }} SocketCallbacks
 */

/** Sync responses are delivered in the same way as pushed events, so a timeout means that push is not working. */
const SYNC_TIMEOUT_MS = 5000;
/** NATs drop a connection after as little as 350 idle seconds, and timers in a hidden tab can fire a minute late. */
const HEARTBEAT_INTERVAL_MS = { min: 235_000, max: 240_000 };
/** The interval while `isAwaitingReply` returns true. */
const FAST_HEARTBEAT_INTERVAL_MS = 30_000;
/** The server pushes a write before it responds to it, so the echo rarely arrives after the response. */
const ECHO_TIMEOUT_MS = 2000;

export class SocketConnection {
  /** When the latest sync request was sent. */
  lastSyncAt = 0;
  isClosed = false;
  /** @type {Promise<void>} Resolves at the first sync response. Rejects if the connection closes before that. */
  ready;
  /** @type {Promise<never>} Rejects with the reason when the connection closes. */
  closed;
  #webSocket;
  #callbacks;
  /** @type {string | undefined} The cursor of the sync request that is in flight. */
  #pendingCursor;
  /** @type {ReturnType<typeof setTimeout> | undefined} The sync timeout, or otherwise the next heartbeat. */
  #timer;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #echoTimer;
  /** When the latest `page` or `behind` frame arrived. */
  #lastDeliveryAt = -Infinity;
  #resolveReady = () => {};
  /** @type {(reason: Error) => void} */
  #rejectClosed = () => {};

  /** @param {InstanceType<import('./types.js').SocketClass>} webSocket @param {SocketCallbacks} callbacks */
  constructor(webSocket, callbacks) {
    this.#webSocket = webSocket;
    this.#callbacks = callbacks;
    this.closed = new Promise((_, reject) => (this.#rejectClosed = reject));
    this.ready = Promise.race([this.closed, new Promise((resolve) => (this.#resolveReady = () => resolve(undefined)))]);
    // Prevents an unhandled rejection if the client is stopped before anything awaits `ready`.
    this.ready.catch(() => {});
    webSocket.addEventListener('open', () => this.requestSync());
    webSocket.addEventListener('message', ({ data }) => this.#handleFrame(parseFrame(data)));
    webSocket.addEventListener('close', () => this.close());
    webSocket.addEventListener('error', () => this.close());
  }

  /** Requests the events after the cursor. Returns false if the connection is closed or a request is in flight. */
  requestSync() {
    if (this.isClosed || this.#pendingCursor !== undefined) return false;
    this.#pendingCursor = this.#callbacks.getCursor();
    this.lastSyncAt = Date.now();
    this.#setTimer(SYNC_TIMEOUT_MS, () => this.close(createNamedError('TimeoutError', 'The sync request timed out.')));
    this.#webSocket.send(JSON.stringify({ after: this.#pendingCursor }));
    return true;
  }

  /**
   * Requests a sync unless a frame shows that the connection was alive when the server handled a write.
   * @param {number} writeStartedAt
   */
  expectEcho(writeStartedAt) {
    // A write that was retried may have started long before the server handled it.
    if (this.isClosed || this.#lastDeliveryAt >= Math.max(writeStartedAt, Date.now() - ECHO_TIMEOUT_MS)) return;
    this.#echoTimer ??= setTimeout(() => {
      this.#echoTimer = undefined;
      this.requestSync();
    }, ECHO_TIMEOUT_MS);
  }

  /** @param {Error} [reason] */
  close(reason = createNamedError('NetworkError', 'The WebSocket closed.')) {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.#timer);
    clearTimeout(this.#echoTimer);
    this.#rejectClosed(reason);
    this.#webSocket.close();
  }

  /** @param {Frame | undefined} frame */
  #handleFrame(frame) {
    // When a route's function fails, API Gateway sends a frame of its own that has no `type`.
    if (this.isClosed || !frame?.type) return;
    if (frame.type === 'closing' || frame.type === 'error') {
      const isAuthError = ['token_expired', 'login_replaced'].includes(frame.code);
      return this.close(new ChatError(isAuthError ? 401 : 503, { detail: frame.code, ...frame }));
    }
    if (frame.type === 'page' || frame.type === 'behind') {
      this.#lastDeliveryAt = Date.now();
      clearTimeout(this.#echoTimer);
      this.#echoTimer = undefined;
    }
    const isSyncResponse = frame.type === 'behind' || (frame.type === 'page' && frame.after === this.#pendingCursor);
    if (isSyncResponse && this.#pendingCursor !== undefined) {
      this.#pendingCursor = undefined;
      this.#scheduleHeartbeat(this.lastSyncAt + randomBetween(HEARTBEAT_INTERVAL_MS.min, HEARTBEAT_INTERVAL_MS.max));
      this.#resolveReady();
    }
    this.#callbacks.onFrame(frame);
  }

  /**
   * Sends a heartbeat at `dueAt`, or at an earlier check that finds the user awaiting a reply.
   * @param {number} dueAt
   */
  #scheduleHeartbeat(dueAt) {
    this.#setTimer(Math.min(dueAt - Date.now(), FAST_HEARTBEAT_INTERVAL_MS), () => {
      if (Date.now() >= dueAt || this.#callbacks.isAwaitingReply()) this.requestSync();
      else this.#scheduleHeartbeat(dueAt);
    });
  }

  /** @param {number} delayMs @param {() => void} callback */
  #setTimer(delayMs, callback) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(callback, delayMs);
  }
}

/** @param {string} text @returns {Frame | undefined} */
function parseFrame(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
