// The public client, with one method for each API operation.

import { addActivityListeners } from './activity.js';
import { createNamedError } from './errors.js';
import { EventStream } from './event-stream.js';
import { getConversationPath, HttpClient } from './http-client.js';
import { isDirect, newId } from './ids.js';
import { findRecipient } from './recipients.js';
import { decodeClaims } from './tokens.js';
import { uploadFiles } from './uploads.js';

/**
 * @typedef {import('./types.js').Address} Address
 * @typedef {import('./types.js').Conversation} Conversation
 * @typedef {import('./types.js').Message} Message
 * @typedef {import('./types.js').Position} Position
 * @typedef {import('./types.js').Receipt} Receipt
 * @typedef {import('./types.js').State} State
 */

/** The server forwards at most one typing indicator per conversation in this interval. */
const TYPING_INTERVAL_MS = 3000;

export class ChatClient {
  #http;
  #WebSocket;
  /** @type {Set<EventStream>} */
  #streams = new Set();
  /** @type {Map<string, Promise<unknown>>} The tail of each conversation's send queue. */
  #sendQueues = new Map();
  #lastTyping = { conversationId: '', at: 0 };

  /** @param {import('./types.js').Options} options */
  constructor(options) {
    this.#http = new HttpClient(options);
    this.#WebSocket = options.WebSocket === undefined ? globalThis.WebSocket : options.WebSocket;
  }

  /**
   * Sends to the same conversation are serialized, so that a retry cannot reorder them.
   * @param {Address} address
   * @param {...Message} messages
   * @returns {Promise<Receipt>}
   */
  async send(address, ...messages) {
    const { to, conversation, from } = address;
    const body = { to, conversation, from, messages: messages.map(ensureId) };
    const sendRequest = async () => this.request('POST', '/v1/messages', {
      body: isDirect(conversation ?? '') ? { ...body, ...(await this.#resolveDirectAddress(address)) } : body,
    });
    const queueKey = conversation && !(to && isDirect(conversation)) ? conversation : `direct:${to}`;
    const pendingSend = Promise.resolve(this.#sendQueues.get(queueKey)).then(sendRequest, sendRequest);
    this.#sendQueues.set(queueKey, pendingSend);
    try {
      const receipt = await pendingSend;
      for (const stream of this.#streams) stream.recordSend(receipt);
      return receipt;
    } finally {
      if (this.#sendQueues.get(queueKey) === pendingSend) this.#sendQueues.delete(queueKey);
    }
  }

  /**
   * Uploads files, then sends the message that references them. `signal` cancels the uploads only.
   * @param {Address & { conversation: string }} address
   * @param {import('./types.js').Upload | Iterable<import('./types.js').Upload>} files
   * @param {Omit<Message, 'files'> & import('./types.js').Watch} message
   */
  async sendFiles(address, files, { onProgress, signal, ...message } = {}) {
    const { id } = ensureId(message);
    const uploads = 'size' in files && 'type' in files ? [files] : Array.from(files);
    const fileIds = await uploadFiles(this.#http, { ...address, id, files: uploads }, { onProgress, signal });
    return this.send(address, { ...message, id, files: fileIds });
  }

  /** @param {string} conversationId @param {string} fileId @returns {Promise<{ url: string, expires_at: string }>} */
  fileAddress(conversationId, fileId) {
    return this.request('GET', `${getConversationPath(conversationId)}/files/${encodeURIComponent(fileId)}`);
  }

  /**
   * Call it on every keystroke; it is throttled. It never retries or rejects, because a late indicator is useless.
   * @param {string} conversationId
   */
  async typing(conversationId) {
    const previous = this.#lastTyping;
    if (conversationId === previous.conversationId && Date.now() - previous.at < TYPING_INTERVAL_MS) return;
    this.#lastTyping = { conversationId, at: Date.now() };
    await this.#http.requestOnce('POST', `${getConversationPath(conversationId)}/typing`).catch(() => {});
  }

  /** @param {Position} [position] */
  inbox(position = {}) {
    return this.#readStream(new EventStream(this.#http, '/v1/inbox', position, this.#WebSocket));
  }

  /** @param {Position} [position] */
  feed(position = {}) {
    return this.#readStream(new EventStream(this.#http, '/v1/feed', position));
  }

  /** Checks for new events now. Call it when the app resumes or the network returns. Automatic in browsers. */
  catchUp() {
    for (const stream of this.#streams) stream.catchUp();
  }

  /** Keeps the user's presence `online`. Call it on user activity. Automatic in browsers. */
  markPresent() {
    for (const stream of this.#streams) stream.markPresent();
  }

  /** @param {string} conversationId @param {import('./types.js').Terms} terms @returns {Promise<Conversation>} */
  open(conversationId, terms) {
    return this.request('PUT', getConversationPath(conversationId), { body: terms });
  }

  /**
   * @param {string} conversationId
   * @param {{ id?: string, rounds?: number, extend_seconds?: number }} grant
   * @returns {Promise<Conversation>}
   */
  grant(conversationId, grant) {
    return this.request('POST', `${getConversationPath(conversationId)}/grants`, { body: ensureId(grant) });
  }

  /**
   * @param {string} conversationId
   * @param {{ id?: string, responder?: string, queue?: string, replaces?: string | null }} assignment
   * @returns {Promise<Conversation>}
   */
  assign(conversationId, assignment) {
    return this.request('POST', `${getConversationPath(conversationId)}/assign`, { body: ensureId(assignment) });
  }

  /** @param {string} conversationId @param {{ id?: string, author: string, body?: string, data?: object }} notice */
  notice(conversationId, notice) {
    return this.request('POST', `${getConversationPath(conversationId)}/notices`, { body: ensureId(notice) });
  }

  /**
   * Writes a note that the asker cannot read.
   * @param {string} conversationId
   * @param {{ id?: string, author?: string, body?: string, data?: object }} note
   * @returns {Promise<import('./types.js').Stored>}
   */
  note(conversationId, note) {
    return this.request('POST', `${getConversationPath(conversationId)}/notes`, { body: ensureId(note) });
  }

  /**
   * Prefer `message_id` to a `seq`, which can identify a different message after Redis is restored.
   * @param {string} conversationId
   * @param {import('./types.js').Retraction | number} target A number is a `seq`.
   * @returns {Promise<void>}
   */
  retract(conversationId, target) {
    const body = typeof target === 'object' ? target : { seq: target };
    return this.request('POST', `${getConversationPath(conversationId)}/retract`, { body });
  }

  /** @returns {Promise<{ queues: import('./types.js').Queue[] }>} */
  queues() {
    return this.request('GET', '/v1/queues');
  }

  /**
   * Assigns the consultation that has waited longest to the caller. Returns undefined if the queue is empty.
   * @param {string} queue
   * @param {{ id?: string, responder?: string }} [claim] An admin must give `responder`.
   * @returns {Promise<Conversation | undefined>}
   */
  claim(queue, claim = {}) {
    return this.request('POST', `/v1/queues/${encodeURIComponent(queue)}/claim`, { body: ensureId(claim) });
  }

  /** @param {string} conversationId @returns {Promise<Conversation>} */
  close(conversationId) {
    return this.request('POST', `${getConversationPath(conversationId)}/close`);
  }

  /** @param {string} conversationId @returns {Promise<void>} */
  erase(conversationId) {
    return this.request('DELETE', getConversationPath(conversationId));
  }

  /**
   * Starts erasing a user. Call it again with the same `erasureId` to poll the status.
   * @param {string} erasureId
   * @param {string} user
   * @returns {Promise<{ status: 'pending' | 'done', conversation_count: number | null }>}
   */
  eraseUser(erasureId, user) {
    return this.request('PUT', `/v1/erasures/${encodeURIComponent(erasureId)}`, { body: { user } });
  }

  /** @param {string} conversationId @param {number} seq @returns {Promise<{ unread: number, read_seq: number }>} */
  markRead(conversationId, seq) {
    return this.request('POST', `${getConversationPath(conversationId)}/read`, { body: { up_to: seq } });
  }

  /** @param {string} conversationId @returns {Promise<State>} */
  state(conversationId) {
    return this.request('GET', getConversationPath(conversationId));
  }

  /**
   * @param {string} conversationId
   * @param {{ after?: number, before?: number, limit?: number }} [query]
   * @returns {Promise<{ events: import('./types.js').ChatEvent[], more: boolean }>}
   */
  history(conversationId, query) {
    return this.request('GET', `${getConversationPath(conversationId)}/events`, { query });
  }

  /**
   * @param {import('./types.js').ListQuery} [query]
   * @returns {Promise<{ conversations: State[], next_page: string | null, cursor: string }>}
   */
  list(query) {
    return this.request('GET', '/v1/conversations', { query });
  }

  /**
   * Rejects with 404 if the API has no archive.
   * @param {import('./types.js').SearchQuery} query
   * @param {{ signal?: AbortSignal }} options
   * @returns {Promise<{ results: import('./types.js').SearchResult[], next_page: string | null }>}
   */
  search(query, { signal } = {}) {
    return this.#http.request('POST', '/v1/search', { body: query, signal });
  }

  /**
   * Returns an HTML page as a string, or for the format `fhir` a parsed Bundle.
   * @template {'html' | 'fhir'} [Format='html']
   * @param {string} conversationId
   * @param {import('./types.js').TranscriptOptions & { format?: Format }} [options]
   * @returns {Promise<Format extends 'fhir' ? Record<string, unknown> : string>}
   */
  transcript(conversationId, options = {}) {
    const path = `${getConversationPath(conversationId)}/transcript`;
    const responseType = options.format === 'fhir' ? 'json' : 'text';
    return this.#http.request('POST', path, { body: options, responseType });
  }

  /** Returns the current token's claims, without verifying them. */
  async claims() {
    return decodeClaims(await this.#http.withRetry(() => this.#http.tokenCache.getToken()));
  }

  /**
   * Calls any route, with retries. Every write of the API is idempotent.
   * @param {string} method
   * @param {string} path
   * @param {import('./types.js').Extras} [options]
   * @returns {Promise<any>}
   */
  async request(method, path, options) {
    const startedAt = Date.now();
    const result = await this.#http.request(method, path, options);
    if (method !== 'GET') for (const stream of this.#streams) stream.expectEcho(startedAt);
    return result;
  }

  /**
   * Rejects all pending and future calls with `reason`. Iterators from `inbox` and `feed` end normally.
   * @param {Error} [reason]
   */
  stop(reason = createNamedError('AbortError', 'The client was stopped.')) {
    this.#http.scope.cancel(reason);
  }

  /**
   * Replaces a direct conversation's id with its recipient.
   * @param {Address} address
   */
  async #resolveDirectAddress(address) {
    const [state, { sub }] = await Promise.all([this.state(String(address.conversation)), this.claims()]);
    return { to: findRecipient(state, address, String(sub)), conversation: undefined };
  }

  /** @param {EventStream} stream */
  async *#readStream(stream) {
    const removeListeners = addActivityListeners(stream);
    this.#streams.add(stream);
    try {
      yield* stream.readPages();
    } finally {
      this.#streams.delete(stream);
      removeListeners();
    }
  }
}

/**
 * Adds a random `id` if there is none. The server uses it as the idempotency key.
 * @template {{ id?: string }} T
 * @param {T} body
 */
function ensureId(body) {
  return { ...body, id: body.id ?? newId() };
}
