// The state of one authenticated user: the client, the conversations, the outbox and the selection.

import { ChatClient, ChatError } from '../../chat-rounds.js';
import { decodeClaims } from '../../client/tokens.js';
import { DraftStore } from './drafts.js';
import { Outbox } from './outbox.js';
import { QueueMonitor } from './queues.js';
import { NamespacedStorage } from './storage.js';
import { ConversationStore } from './store.js';

/**
 * @typedef {import('../../chat-rounds.js').ChatEvent} ChatEvent
 * @typedef {'connecting' | 'connected' | 'reconnecting' | 'limited'} ConnectionState
 * @typedef {{ events?: ChatEvent[], sendError?: import('./outbox.js').SendError }} Announcement For screen readers.
 * @typedef {{ url: string, token: () => string | Promise<string>, user?: string, conversation?: string,
 *   direct?: string }} SessionConfig
 * @typedef {object} SessionCallbacks
 * @property {() => void} onReady
 * @property {() => void} onChange
 * @property {(events: ChatEvent[]) => void} onEvents
 * @property {(announcement: Announcement) => void} onAnnouncement
 * @property {(error: unknown) => void} onError
 * @property {() => void} onUserChange The token function returned a different user's token.
 * @property {(type: string, detail: object) => void} emit Dispatches a DOM event on the element.
 */

/** Longer than the 3 s between two `typing` frames. */
const TYPING_TIMEOUT_MS = 5000;
const BACKGROUND_RETRY_PERIOD_MS = 3000;

export class Session {
  isReady = false;
  user = '';
  hasSearch = false;
  /** A read-only session displays the tenant's conversations, and reads the feed instead of the inbox. */
  isReadOnly = false;
  /** @type {string | null} The key of the displayed chat. */
  selectedKey = null;
  /** @type {import('./lists.js').ListName} The selected tab or queue. */
  selectedList = 'needsReply';
  /** @type {ConnectionState} */
  connectionState = 'connecting';
  /** @type {string | undefined} The issuer, tenant and subject of the first token. */
  #identity;
  #unreadCount = 0;
  /** @type {Map<string, ReturnType<typeof setTimeout>>} By conversation id. */
  #typingTimers = new Map();

  /** @param {SessionConfig} config @param {SessionCallbacks} callbacks */
  constructor(config, callbacks) {
    this.config = config;
    this.callbacks = callbacks;
    const url = new URL(config.url, location.href).href;
    this.client = new ChatClient({
      url,
      token: () => this.#getToken(),
      fetch: async (request) => {
        const response = await fetch(request);
        if (response.ok && this.isReady) this.#setConnectionState('connected');
        return response;
      },
      onRetry: (error) =>
        this.#setConnectionState(error instanceof ChatError && error.status === 429 ? 'limited' : 'reconnecting'),
    });
    /** For requests that the chat works without. They time out, and do not affect the connection state. */
    this.backgroundClient = new ChatClient({
      url, token: () => this.#getToken(), giveUpAfterMs: BACKGROUND_RETRY_PERIOD_MS,
    });
    this.storage = new NamespacedStorage();
    this.drafts = new DraftStore(this.storage);
    this.store = new ConversationStore(this);
    this.outbox = new Outbox(this);
    this.queueMonitor = new QueueMonitor(this);
  }

  /** Loads the conversations and applies inbox events until `stop`. Rejects on an error that is not retryable. */
  async run() {
    const claims = await this.client.claims();
    this.user = this.config.user ?? String(claims.sub);
    this.storage.namespace = `${this.config.url} ${this.#identity} ${this.config.conversation ?? ''}`;
    this.selectedKey = this.config.conversation ?? this.storage.get('selected');
    this.isReadOnly = await this.#isReaderToken(claims);
    let cursor = await this.store.load();
    if (this.config.conversation && !this.isReadOnly && this.store.getChats().some((chat) => chat.isReadOnly)) {
      // An admin is viewing another user's conversation, whose events are not in the admin's inbox.
      this.isReadOnly = true;
      cursor = await this.store.load();
    }
    this.queueMonitor.start(claims);
    if (this.config.conversation === undefined) this.#detectSearch();
    this.isReady = true;
    this.callbacks.onReady();
    this.#setConnectionState('connected');
    this.outbox.resendPersisted();
    this.notifyChange();

    const onTyping = (/** @type {{ conversation: string }} */ { conversation }) => this.#setTyping(conversation);
    const isAwaitingReply = () => this.store.getChats().some(isWaitingOnPeer);
    const pages = this.client[this.isReadOnly ? 'feed' : 'inbox']({ cursor, onTyping, isAwaitingReply });
    for await (const { events, reset, live } of pages) {
      for (const event of events) if (event.kind === 'message') this.#clearTyping(event.conversation);
      this.callbacks.onEvents(events);
      // After a reset, the server may have lost events that are displayed, so reload everything.
      if (reset) await this.store.load();
      await this.store.applyEvents(events);
      if (events.some(({ kind }) => ['opened', 'assigned', 'closed'].includes(kind))) this.queueMonitor.refreshQueues();
      this.#setConnectionState('connected');
      // The feed has every message of the tenant, so a read-only session announces only the selected conversation's.
      const announcedEvents = events.filter(({ conversation }) =>
        (this.isReadOnly ? conversation === this.selectedKey : this.store.isInScope(conversation)));
      if (!reset) this.callbacks.onAnnouncement({ events: announcedEvents });
      // A hidden tab stops polling, because all tabs share the browser's six HTTP/1.1 connections per host.
      if (!live) await waitUntilVisible();
    }
  }

  stop() {
    this.isReady = false;
    this.client.stop();
    this.backgroundClient.stop();
    this.queueMonitor.stop();
  }

  /** Calls `onUserChange` if the token function returns a different user's token. */
  checkIdentity() {
    // If the token function fails, the next request handles that error.
    this.#getToken().catch(() => {});
  }

  get selectedChat() {
    return this.store.getChats().find(({ key, state }) => key === this.selectedKey || state?.id === this.selectedKey);
  }

  /** @param {import('./lists.js').ListName} name */
  selectList(name) {
    this.selectedList = name;
    this.notifyChange();
  }

  /** @param {string | null} key */
  select(key) {
    this.selectedKey = this.config.conversation ?? key;
    this.storage.set('selected', key);
    this.notifyChange();
  }

  /** @param {string} conversationId */
  async loadAndSelect(conversationId) {
    await this.store.loaded;
    await this.store.refresh(conversationId);
    this.select(conversationId);
  }

  /** @param {string} conversationId */
  isPeerTyping(conversationId) {
    return this.#typingTimers.has(conversationId);
  }

  notifyChange() {
    if (!this.isReady) return;
    this.callbacks.onChange();
    const unread = this.store.getChats().reduce((sum, chat) => sum + chat.unreadCount, 0);
    if (unread === this.#unreadCount) return;
    this.#unreadCount = unread;
    this.callbacks.emit('chat-unread', { unread });
  }

  /**
   * The name of the scope claim is a server setting, and a provider may not be trusted to grant the scope. So any
   * claim may contain it, and a request that only a reader may make confirms it.
   * @param {object} claims
   */
  async #isReaderToken(claims) {
    const json = JSON.stringify(claims);
    if (!json.includes('chat-rounds/read') || json.includes('chat-rounds/admin')) return false;
    return this.client.list({ all: true, limit: 1 }).then(() => true, (error) => {
      if (error instanceof ChatError && error.status === 403) return false;
      throw error;
    });
  }

  /** A query without terms does not reach the database, so this succeeds even while the archive is down. */
  async #detectSearch() {
    this.hasSearch = await this.backgroundClient.search({ query: '-' }).then(() => true, () => false);
    this.notifyChange();
  }

  /** Rejects a different user's token, so that one user's pending messages are never sent as another user. */
  async #getToken() {
    const token = await this.config.token();
    const { iss, tenant, sub } = decodeClaims(String(token).trim());
    if (sub === undefined) return token;
    const identity = JSON.stringify([iss, tenant, sub]);
    if (identity !== (this.#identity ??= identity) && this.isReady) this.callbacks.onUserChange();
    if (identity !== this.#identity) throw new ChatError(401, { detail: 'The token belongs to a different user.' });
    return token;
  }

  /** @param {ConnectionState} state */
  #setConnectionState(state) {
    if (state === this.connectionState) return;
    this.connectionState = state;
    this.callbacks.emit('chat-connection', { connection: state });
    this.notifyChange();
  }

  /** @param {string} conversationId */
  #setTyping(conversationId) {
    this.#clearTyping(conversationId);
    this.#typingTimers.set(conversationId, setTimeout(() => {
      this.#clearTyping(conversationId);
      this.notifyChange();
    }, TYPING_TIMEOUT_MS));
    this.notifyChange();
  }

  /** @param {string} conversationId */
  #clearTyping(conversationId) {
    clearTimeout(this.#typingTimers.get(conversationId));
    this.#typingTimers.delete(conversationId);
  }
}

/** @param {import('./chats.js').Chat} chat */
function isWaitingOnPeer({ state, peer }) {
  if (state?.status !== 'open' || !state.last_message) return false;
  return state.last_message.from !== peer;
}

async function waitUntilVisible() {
  if (!document.hidden) return;
  await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
}
