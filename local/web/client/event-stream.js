// Reads an inbox or the feed as a sequence of pages, from a WebSocket where possible and otherwise by long polling.
//
// The cursor is the only record of what has been delivered. A pushed page is accepted only if its `after` equals
// the cursor; any other page triggers a sync from the cursor. Frames may therefore be lost, duplicated or
// reordered, and polling can replace the socket at any time.

import { ChatError } from './errors.js';
import { ReconnectingSocket } from './reconnecting-socket.js';
import { randomBetween } from './timing.js';

/**
 * @typedef {import('./types.js').Page} Page
 * @typedef {import('./socket-connection.js').EventBatch} EventBatch
 */

/** If the consumer takes longer to process a page, the socket closes. That bounds the queue and lets a process exit. */
const CONSUMER_TIMEOUT_MS = 10_000;
/** The server reports a user as online for 60 s after each frame. */
const PRESENCE_INTERVAL_MS = 45_000;

export class EventStream {
  #http;
  #path;
  #WebSocket;
  #cursor;
  #lastSeenByConversation;
  #waitSeconds;
  #onTyping;
  #isAwaitingReply;
  /** @type {Map<string, number>} The `seq` of each sent message that no later message has followed, by conversation. */
  #unansweredSeqs = new Map();
  /** @type {ReconnectingSocket | undefined} */
  #socket;
  /** @type {Page[]} Received, but not yet yielded. */
  #pageQueue = [];
  /** There may be events after the cursor. A sync request or a poll can fetch them. */
  #needsSync = false;
  /** There are events after the cursor that only a poll can fetch. */
  #needsPoll = false;
  #pollDelayMs = 0;
  #pollController = new AbortController();
  /** Resumes `#getNextPage` while it waits for the socket. */
  #wake = () => {};

  /**
   * @param {import('./http-client.js').HttpClient} http
   * @param {string} path
   * @param {import('./types.js').Position} position
   * @param {import('./types.js').SocketClass | null} [WebSocket] Without it, the stream only polls.
   */
  constructor(http, path, { cursor, seen = new Map(), wait = 20, onTyping, isAwaitingReply }, WebSocket) {
    this.#http = http;
    this.#path = path;
    this.#WebSocket = WebSocket;
    this.#cursor = cursor ?? '';
    this.#lastSeenByConversation = seen;
    this.#waitSeconds = wait;
    this.#onTyping = onTyping;
    this.#isAwaitingReply = isAwaitingReply ?? (() => typeof document !== 'undefined' && this.#unansweredSeqs.size > 0);
  }

  /** @returns {AsyncGenerator<Page, void>} */
  async *readPages() {
    let consumerTimer;
    try {
      for (;;) {
        const page = await this.#getNextPage();
        if (this.#socket) consumerTimer = setTimeout(() => this.#closeSocket(), CONSUMER_TIMEOUT_MS);
        yield { ...page, events: page.events.filter((event) => this.#recordIfNew(event)) };
        clearTimeout(consumerTimer);
      }
    } catch (error) {
      // `ChatClient.stop` ends the iteration normally. A `login_replaced` cancellation is rethrown.
      if (error !== this.#http.scope.cancelReason || error instanceof ChatError) throw error;
    } finally {
      clearTimeout(consumerTimer);
      this.#closeSocket();
    }
  }

  catchUp() {
    this.#needsSync = true;
    this.#socket?.skipBackoff();
    this.#interruptWait();
  }

  markPresent() {
    const connection = this.#socket?.connection;
    if (connection && Date.now() - connection.lastSyncAt >= PRESENCE_INTERVAL_MS) connection.requestSync();
  }

  /** @param {number} writeStartedAt */
  expectEcho(writeStartedAt) {
    this.#socket?.connection?.expectEcho(writeStartedAt);
  }

  /** @param {import('./types.js').Receipt} receipt */
  recordSend({ conversation, messages }) {
    this.#unansweredSeqs.set(conversation, Math.max(...messages.map(({ seq }) => seq)));
  }

  async #getNextPage() {
    for (;;) {
      this.#http.scope.throwIfCancelled();
      const page = this.#pageQueue.shift();
      if (page) return page;
      const socket = this.#getOrCreateSocket();
      if (this.#needsPoll || !(socket?.connection || socket?.isConnectingSoon)) {
        await this.#poll();
      } else {
        if (this.#needsSync && socket.connection?.requestSync()) this.#needsSync = false;
        await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      }
    }
  }

  async #poll() {
    const { signal } = (this.#pollController = new AbortController());
    // While a socket is connected, only its frames trigger polls, so the loop cannot spin and needs no delay.
    if (this.#pollDelayMs > 0 && !this.#socket?.connection) await this.#http.scope.sleep(this.#pollDelayMs, signal);
    const [neededPoll, neededSync] = [this.#needsPoll, this.#needsSync];
    this.#needsPoll = this.#needsSync = false;
    const query = { after: this.#cursor || undefined };
    const wait = neededPoll || neededSync ? 0 : this.#waitSeconds;
    try {
      const page = await this.#http.request('GET', this.#path, { query, wait, signal });
      this.#http.scope.throwIfCancelled(signal);
      this.#pollDelayMs = page.retry_after_ms * randomBetween(1, 1.25);
      this.#needsPoll ||= page.more;
      this.#enqueuePage(page, Boolean(this.#socket?.connection));
    } catch (error) {
      if (!signal.aborted) throw error;
      this.#needsPoll ||= neededPoll;
      this.#needsSync ||= neededSync;
    }
  }

  /** @param {import('./socket-connection.js').Frame} frame */
  #handleFrame(frame) {
    if (frame.type === 'typing') this.#onTyping?.({ conversation: frame.conversation, from: frame.from });
    if (frame.type === 'behind') this.#needsPoll = true;
    if (frame.type === 'page') {
      const isContiguous = frame.after === this.#cursor;
      this.#needsSync ||= frame.more || (!isContiguous && frame.cursor !== this.#cursor);
      if (isContiguous) {
        this.#enqueuePage(frame, true);
        // A poll in flight started from the previous cursor.
        this.#pollController.abort();
      }
    }
    this.#wake();
  }

  /** @param {EventBatch} batch @param {boolean} live */
  #enqueuePage({ events, cursor, reset }, live) {
    this.#cursor = cursor;
    this.#pageQueue.push({ events, cursor, reset, live });
    for (const { kind, conversation, seq } of events) {
      const endsWait = ['message', 'closed', 'erased'].includes(kind);
      if (endsWait && seq > (this.#unansweredSeqs.get(conversation) ?? seq)) this.#unansweredSeqs.delete(conversation);
    }
  }

  /**
   * Returns false for a duplicate. `at` is compared too, because a server that was restored from a snapshot
   * reuses `seq` values with later timestamps.
   * @param {import('./types.js').ChatEvent} event
   */
  #recordIfNew({ conversation, seq, at }) {
    const lastSeen = this.#lastSeenByConversation.get(conversation);
    if (lastSeen && seq <= lastSeen.seq && at <= lastSeen.at) return false;
    this.#lastSeenByConversation.set(conversation, { seq, at });
    return true;
  }

  #getOrCreateSocket() {
    if (!this.#WebSocket) return undefined;
    this.#socket ??= new ReconnectingSocket(this.#http, this.#WebSocket, {
      getCursor: () => this.#cursor,
      onFrame: (frame) => this.#handleFrame(frame),
      isAwaitingReply: () => !globalThis.document?.hidden && this.#isAwaitingReply(),
      onStateChange: () => (this.#socket?.connection ? this.#interruptWait() : this.#wake()),
    });
    return this.#socket;
  }

  #closeSocket() {
    this.#socket?.close();
    this.#socket = undefined;
  }

  /** Makes `#getNextPage` re-evaluate its state, whether it is polling or waiting for the socket. */
  #interruptWait() {
    this.#pollController.abort();
    this.#wake();
  }
}
