// The loaded events of one conversation: the latest page of history, all later events, and earlier pages on demand.

/**
 * @typedef {import('../../chat-rounds.js').ChatEvent} ChatEvent
 * @typedef {(query: object) => Promise<{ events: ChatEvent[], more: boolean }>} HistoryFetcher
 */

const PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 500;

export class Timeline {
  hasEarlierEvents = false;
  #fetchHistory;
  #onChange;
  /** @type {Map<number, ChatEvent>} */
  #eventsBySeq = new Map();
  #firstSeq = Infinity;
  /** @type {number | undefined} Every event from `#firstSeq` through this one is loaded. */
  #lastContiguousSeq;
  // A history page that was read before a retraction or an erasure can arrive after it, so both are recorded
  // and applied in `getEvents`.
  #retractedSeqs = new Set();
  #erasedSeq = 0;
  /** @type {Promise<unknown>} */
  #loadQueue = Promise.resolve();

  /** @param {HistoryFetcher} fetchHistory @param {() => void} onChange */
  constructor(fetchHistory, onChange) {
    this.#fetchHistory = fetchHistory;
    this.#onChange = onChange;
  }

  /** @param {ChatEvent} event */
  add(event) {
    this.#eventsBySeq.set(event.seq, event);
    if (event.kind === 'retracted') this.#retractedSeqs.add(event.target);
    if (event.kind === 'message' && event.replaces) this.#retractedSeqs.add(event.replaces);
    if (event.kind === 'erased') this.#erasedSeq = Math.max(this.#erasedSeq, event.seq);
    if (this.#lastContiguousSeq === undefined) return;
    while (this.#eventsBySeq.has(this.#lastContiguousSeq + 1)) this.#lastContiguousSeq++;
  }

  /** @returns {ChatEvent[]} Oldest first, without erased events or retracted content. */
  getEvents() {
    const retractedFields = { retracted: true, body: '', data: null, files: [] };
    return [...this.#eventsBySeq.values()]
      .filter((event) => event.seq >= this.#erasedSeq || event.kind === 'closed')
      .map((event) => (this.#retractedSeqs.has(event.seq) ? { ...event, ...retractedFields } : event))
      .sort((a, b) => a.seq - b.seq);
  }

  /**
   * Loads the missing events up to and including `seq`. The first call loads one page that ends at `seq`.
   * @param {number} seq
   */
  loadThrough(seq) {
    return this.#enqueueLoad(async () => {
      if (this.#lastContiguousSeq === undefined) {
        await this.#loadPageBefore(seq + 1);
        this.#lastContiguousSeq = seq;
      }
      for (let hasMore = true; hasMore && this.#lastContiguousSeq < seq;) {
        const page = await this.#fetchHistory({ after: this.#lastContiguousSeq, limit: PAGE_SIZE });
        for (const event of page.events) this.add(event);
        hasMore = page.more;
        this.#lastContiguousSeq = Math.max(this.#lastContiguousSeq, page.events.at(-1)?.seq ?? seq);
      }
    });
  }

  /** @param {number} seq */
  isLoadedBackTo(seq) {
    return this.#lastContiguousSeq !== undefined && (this.#firstSeq <= seq || !this.hasEarlierEvents);
  }

  /** @param {number} seq */
  loadBackTo(seq) {
    return this.#enqueueLoad(async () => {
      while (this.hasEarlierEvents && this.#firstSeq > seq) {
        await this.#loadPageBefore(this.#firstSeq, Math.max(this.#firstSeq - seq, PAGE_SIZE));
      }
    });
  }

  loadEarlierPage() {
    return this.#enqueueLoad(() => this.#loadPageBefore(this.#firstSeq));
  }

  /** @param {number} seq */
  async #loadPageBefore(seq, limit = PAGE_SIZE) {
    const { events, more } = await this.#fetchHistory({ before: seq, limit: Math.min(limit, MAX_PAGE_SIZE) });
    for (const event of events) this.add(event);
    this.#firstSeq = events[0]?.seq ?? seq;
    this.hasEarlierEvents = more && events.length > 0;
  }

  /**
   * Runs loads sequentially.
   * @param {() => Promise<void>} load
   */
  #enqueueLoad(load) {
    return (this.#loadQueue = this.#loadQueue.then(load, load).then(this.#onChange));
  }
}
