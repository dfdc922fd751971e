// Queue lengths and queue positions. They change without an event for this user, so they are polled.

import { isQueued } from './chats.js';

const POLL_INTERVAL_MS = 15_000;

export class QueueMonitor {
  /** @type {import('../../chat-rounds.js').Queue[]} */
  queues = [];
  /** True for a reader, and for a responder whose token names queues. */
  hasAccess = false;
  #session;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  #timer;

  /** @param {import('./session.js').Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** @param {Record<string, unknown>} claims */
  start(claims) {
    const { isReadOnly, config } = this.#session;
    this.hasAccess = config.conversation === undefined && (isReadOnly || String(claims.queues ?? '') !== '');
    this.#timer = setInterval(() => document.hidden || this.#poll(), POLL_INTERVAL_MS);
    this.refreshQueues();
  }

  stop() {
    clearInterval(this.#timer);
  }

  /** Ignores errors, because the next poll repeats the request. */
  async refreshQueues() {
    if (!this.hasAccess) return;
    const response = await this.#session.backgroundClient.queues().catch(() => undefined);
    this.queues = response?.queues ?? this.queues;
    this.#session.notifyChange();
  }

  /**
   * Claims and selects the consultation that has waited longest. Returns false if the queue is empty.
   * @param {string} name
   */
  async claimNext(name) {
    const conversation = await this.#session.client.claim(name);
    this.refreshQueues();
    if (conversation) await this.#session.loadAndSelect(conversation.id);
    return Boolean(conversation);
  }

  #poll() {
    const { store } = this.#session;
    this.refreshQueues();
    for (const chat of store.getChats()) {
      if (chat.state && !chat.isReadOnly && isQueued(chat)) store.refresh(chat.state.id).catch(() => {});
    }
  }
}
