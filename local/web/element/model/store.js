// One user's conversations, synchronized with the server.

import { ChatError } from '../../chat-rounds.js';
import { isDirect } from '../../client/ids.js';
import { createChat, isParticipant } from './chats.js';
import { getListDefinition } from './lists.js';
import { applyEvent } from './reducer.js';
import { Timeline } from './timeline.js';

/**
 * @typedef {import('../../chat-rounds.js').State} State
 * @typedef {import('../../chat-rounds.js').ListQuery} ListQuery
 * @typedef {import('./lists.js').ListName} ListName
 */

const PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 500;

export class ConversationStore {
  #resolveLoaded = () => {};
  /** Resolves after the first `load`. */
  loaded = new Promise((resolve) => (this.#resolveLoaded = () => resolve(undefined)));
  #session;
  /** @type {Map<string, State>} */
  #states = new Map();
  /** @type {Map<string, Timeline>} Only for conversations that have been displayed. */
  #timelines = new Map();
  /** @type {Map<string, string | null>} Each list query's `next_page`, by the query's JSON. */
  #pageTokens = new Map();

  /** @param {import('./session.js').Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** Replaces all state with the server's, and returns the stream cursor that continues from it without a gap. */
  async load() {
    const { client, config, selectedKey, isReadOnly } = this.#session;
    const isSingle = config.conversation !== undefined;
    const { query } = this.getListDefinition('needsReply');
    const limit = isSingle ? 1 : isReadOnly ? PAGE_SIZE : MAX_PAGE_SIZE;
    const firstPage = await client.list({ ...query, limit });
    this.#states.clear();
    this.#timelines.clear();
    this.#pageTokens.clear();
    this.#addPage(query, firstPage);
    if (!isSingle && !isReadOnly) {
      // All of the user's open conversations are loaded, so that the tabs and the unread count are complete.
      while (this.hasNextPage('open')) await this.#loadPage(client, query, limit);
      await this.#loadPage(client, this.getListDefinition('closed').query, PAGE_SIZE);
    }
    if (selectedKey && !this.#states.has(selectedKey)) {
      if (isSingle) await this.refresh(selectedKey);
      // Not awaited, because it may need the archive, whose outage must not delay the list.
      else if (isReadOnly || !isDirect(selectedKey)) this.refresh(selectedKey).catch(() => {});
    }
    this.#resolveLoaded();
    return firstPage.cursor;
  }

  /** @param {ListName} name */
  getListDefinition(name) {
    return getListDefinition(name, this.#session.isReadOnly);
  }

  /** @param {ListName} name */
  hasFirstPage(name) {
    return this.#pageTokens.has(JSON.stringify(this.getListDefinition(name).query));
  }

  /** @param {ListName} name */
  hasNextPage(name) {
    return this.#pageTokens.get(JSON.stringify(this.getListDefinition(name).query)) !== null;
  }

  /** @param {ListName} name */
  async loadNextPage(name) {
    if (!this.hasNextPage(name)) return;
    await this.#loadPage(this.#session.backgroundClient, this.getListDefinition(name).query, PAGE_SIZE);
    this.#session.notifyChange();
  }

  /**
   * False if the `conversation` attribute restricts the element to a different conversation.
   * @param {string} id
   */
  isInScope(id) {
    return id === (this.#session.config.conversation ?? id);
  }

  /**
   * Returns the loaded chats, unsorted. Includes the `direct` attribute's chat even if it has no message.
   * @returns {import('./chats.js').Chat[]}
   */
  getChats() {
    const { user, config, isReadOnly } = this.#session;
    const chats = [...this.#states.values()].map((state) => createChat(state, this.#session));
    const key = `direct:${config.direct}`;
    if (!config.direct || config.direct === user || isReadOnly || chats.some((chat) => chat.key === key)) return chats;
    const emptyChat = { key, peer: config.direct, isDirect: true, isResponder: false, unreadCount: 0, readSeq: 0 };
    return [...chats, { ...emptyChat, isReadOnly }];
  }

  /**
   * Creates the timeline on first use, and starts loading it.
   * @param {State} state
   */
  getTimeline({ id, last_seq }) {
    let timeline = this.#timelines.get(id);
    if (!timeline) {
      const fetchHistory = (/** @type {object} */ query) => this.#session.client.history(id, query);
      this.#timelines.set(id, (timeline = new Timeline(fetchHistory, () => this.#session.notifyChange())));
      timeline.loadThrough(last_seq).catch(this.#session.callbacks.onError);
    }
    return timeline;
  }

  /** @param {import('../../chat-rounds.js').ChatEvent[]} events */
  async applyEvents(events) {
    const staleIds = new Set();
    for (const event of events.filter(({ conversation }) => this.isInScope(conversation))) {
      const state = this.#states.get(event.conversation);
      const nextState = state && applyEvent(state, event, this.#session.user);
      this.#timelines.get(event.conversation)?.add(event);
      if (nextState) this.#states.set(nextState.id, nextState);
      else staleIds.add(event.conversation);
    }
    this.#session.notifyChange();
    await Promise.all([...staleIds].map((id) => this.refresh(id)));
  }

  /**
   * Fetches the event `seq` of conversation `id` unless the inbox has already delivered it.
   * @param {string} id
   * @param {number} seq
   */
  async ensureEventLoaded(id, seq) {
    if ((this.#states.get(id)?.last_seq ?? 0) < seq) await this.refresh(id);
    await this.#timelines.get(id)?.loadThrough(seq);
  }

  /**
   * Fetches a conversation's state. A 404, as after a reassignment or a purge, removes the conversation.
   * @param {string} id
   */
  async refresh(id) {
    try {
      const state = await this.#session.client.state(id);
      this.#setState(state);
      await this.#timelines.get(id)?.loadThrough(state.last_seq);
    } catch (error) {
      if (!(error instanceof ChatError && error.code === 'not_found')) throw error;
      this.#states.delete(id);
      this.#timelines.delete(id);
    }
    this.#session.notifyChange();
  }

  /** @param {import('../../chat-rounds.js').ChatClient} client @param {ListQuery} query @param {number} limit */
  async #loadPage(client, query, limit) {
    this.#addPage(query, await client.list({ ...query, limit, page: this.#pageTokens.get(JSON.stringify(query)) }));
  }

  /** @param {ListQuery} query @param {{ conversations: State[], next_page: string | null }} page */
  #addPage(query, { conversations, next_page }) {
    const { user, isReadOnly } = this.#session;
    if (!isReadOnly && !conversations.every((state) => isParticipant(state, user))) {
      throw new TypeError(`The token's user id is not ${user}. Set the \`user\` attribute to the id in the API.`);
    }
    this.#pageTokens.set(JSON.stringify(query), next_page);
    for (const state of conversations) {
      // A later page can include an earlier conversation that had the same id.
      const isSuperseded = state.opened_at < (this.#states.get(state.id)?.opened_at ?? '');
      if (this.isInScope(state.id) && !isSuperseded) this.#setState(state);
    }
  }

  /**
   * Ignores a state that is older than the cached one.
   * @param {State} state
   */
  #setState(state) {
    const { drafts } = this.#session;
    const cached = this.#states.get(state.id) ?? state;
    // After retention has purged a conversation, its id can be reused.
    const isIdReused = state.opened_at !== cached.opened_at;
    if (isIdReused) this.#timelines.delete(state.id);
    if (isIdReused || state.last_seq >= cached.last_seq) this.#states.set(state.id, state);
    // After an erasure there is no last message, and a correction's copy of the erased text must be removed too.
    const chat = createChat(state, this.#session);
    if (!state.last_message && drafts.get(chat).correction) drafts.update(chat, { correction: undefined });
  }
}
