// Moves the read mark to the latest message whose end has been on screen while the user was viewing the element.

/** Scrolling reveals many messages in quick succession, and each `markRead` request stores an event. */
const REQUEST_DELAY_MS = 200;

export class ReadTracker {
  /** The latest message that the user has seen. The server's read mark follows it after a delay. */
  seenSeq = 0;
  #context;
  #conversationId = '';
  /** @type {Map<Element, { seq: number, isVisible: boolean }>} By the last line of each unread message. */
  #targets = new Map();
  #observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      Object.assign(this.#targets.get(target) ?? {}, { isVisible: isIntersecting });
    }
    this.markVisibleAsRead();
  });
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #requestTimer;

  /** @param {import('./chat-view.js').ViewContext} context */
  constructor(context) {
    this.#context = context;
  }

  /**
   * Sends any delayed request for the previous conversation, and starts tracking `conversationId`.
   * @param {string} conversationId
   */
  reset(conversationId) {
    if (this.#requestTimer) this.#sendRequest();
    this.observeRows([]);
    this.#conversationId = conversationId;
    this.seenSeq = 0;
  }

  /** @param {HTMLElement[]} unreadRows */
  observeRows(unreadRows) {
    const previousTargets = this.#targets;
    this.#targets = new Map();
    for (const row of unreadRows) {
      const target = /** @type {Element} */ (row.querySelector('.metadata'));
      this.#targets.set(target, previousTargets.get(target) ?? { seq: Number(row.dataset.seq), isVisible: false });
      if (!previousTargets.delete(target)) this.#observer.observe(target);
    }
    for (const target of previousTargets.keys()) this.#observer.unobserve(target);
    this.markVisibleAsRead();
  }

  markVisibleAsRead() {
    const { host } = this.#context;
    if (document.hidden || (host.readOnFocus && !host.matches(':focus-within'))) return;
    for (const { seq, isVisible } of this.#targets.values()) {
      if (!isVisible || seq <= this.seenSeq) continue;
      this.seenSeq = seq;
      this.#requestTimer ??= setTimeout(() => this.#sendRequest(), REQUEST_DELAY_MS);
    }
  }

  #sendRequest() {
    const { session, runAction } = this.#context;
    const [conversationId, seq] = [this.#conversationId, this.seenSeq];
    clearTimeout(this.#requestTimer);
    this.#requestTimer = undefined;
    runAction(`read ${conversationId} ${seq}`, () => session.client.markRead(conversationId, seq));
  }
}
