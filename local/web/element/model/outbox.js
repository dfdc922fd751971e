// Messages that the server has not acknowledged yet. Each is persisted with its id before it is sent, and the id
// is the idempotency key, so resending after a reload neither loses nor duplicates it.

import { ChatError, newId } from '../../chat-rounds.js';

/**
 * @typedef {import('./chats.js').Chat} Chat
 * @typedef {{ code?: string, message: string }} SendError
 * @typedef {{ body: string, free?: boolean, invites_reply?: boolean, replaces_id?: string,
 *   replaces?: number }} MessageContent
 * @typedef {{ files: File[], progress: number, controller: AbortController }} UploadState `progress` is 0 to 1.
 *
 * @typedef {object} PendingMessage Persisted in `sessionStorage`, so the field names are a stored format.
 * @property {string} id
 * @property {string} key The chat's key.
 * @property {import('../../chat-rounds.js').Address} address
 * @property {MessageContent} content
 * @property {string[]} fileNames
 * @property {boolean} [isNote]
 * @property {SendError} [refusal] Set if the send failed permanently.
 */

/** @type {WeakMap<PendingMessage, UploadState>} Files survive a restart of the session, but not a reload. */
const uploads = new WeakMap();

const FILES_LOST_ERROR = { code: 'files_lost', message: '' };

export class Outbox {
  #session;

  /** @param {import('./session.js').Session} session */
  constructor(session) {
    this.#session = session;
  }

  resendPersisted() {
    for (const message of this.#messages) {
      if (message.fileNames.length > 0 && !uploads.has(message)) message.refusal = FILES_LOST_ERROR;
      if (!message.refusal) this.#deliver(message);
    }
  }

  /** @param {Chat} chat */
  getMessages(chat) {
    return this.#messages.filter((message) => message.key === chat.key);
  }

  /** @param {PendingMessage} message */
  getUpload(message) {
    return uploads.get(message);
  }

  /** @param {Chat} chat @param {MessageContent} content @param {File[]} files */
  add(chat, content, files) {
    const conversation = chat.isDirect && files.length === 0 ? undefined : chat.state?.id;
    const address = { to: chat.peer ?? undefined, conversation };
    const message = { id: newId(), key: chat.key, address, content, fileNames: files.map((file) => file.name) };
    if (files.length > 0) uploads.set(message, { files, progress: 0, controller: new AbortController() });
    this.#enqueue(message);
  }

  /** @param {Chat} chat @param {string} body */
  addNote(chat, body) {
    const address = { conversation: chat.state?.id };
    this.#enqueue({ id: newId(), key: chat.key, address, content: { body }, fileNames: [], isNote: true });
  }

  /** @param {PendingMessage} message */
  retry(message) {
    message.refusal = undefined;
    this.#save(this.#messages);
    this.#deliver(message);
  }

  /** @param {PendingMessage} message */
  remove(message) {
    uploads.get(message)?.controller.abort();
    this.#save(this.#messages.filter((other) => other !== message));
  }

  /** @returns {PendingMessage[]} */
  get #messages() {
    return this.#session.storage.get('outbox') ?? [];
  }

  /** @param {PendingMessage} message */
  #enqueue(message) {
    this.#save([...this.#messages, message]);
    this.#deliver(message);
  }

  /** @param {PendingMessage} message */
  async #deliver(message) {
    const { store, callbacks } = this.#session;
    let stored;
    try {
      stored = await this.#send(message);
    } catch (error) {
      // After a 401 or a stop, the message stays pending and the user's next session resends it.
      if (Object(error).name === 'AbortError' || (error instanceof ChatError && error.status === 401)) return;
      // A file that was modified or deleted on disk cannot be read again.
      const isFileLost = ['NotReadableError', 'NotFoundError'].includes(Object(error).name);
      const code = error instanceof ChatError ? error.code : undefined;
      message.refusal = isFileLost ? FILES_LOST_ERROR : { code, message: Object(error).message };
      this.#save(this.#messages);
      return callbacks.onAnnouncement({ sendError: message.refusal });
    }
    await store.ensureEventLoaded(stored.conversation, stored.seq).catch(callbacks.onError);
    if (this.#session.isReady) this.remove(message);
  }

  /** @param {PendingMessage} message */
  async #send(message) {
    const { id, address, content } = message;
    if (message.isNote) {
      const conversation = String(address.conversation);
      const { seq } = await this.#session.client.note(conversation, { id, body: content.body });
      return { conversation, seq };
    }
    const { conversation, messages } = await this.#sendMessage(message);
    return { conversation, seq: messages[0].seq };
  }

  /** @param {PendingMessage} message */
  #sendMessage(message) {
    const { client } = this.#session;
    const { id, address, content } = message;
    const upload = uploads.get(message);
    if (!upload) return client.send(address, { id, ...content });
    const onProgress = (/** @type {number} */ sentBytes, /** @type {number} */ totalBytes) => {
      upload.progress = sentBytes / totalBytes;
      this.#session.notifyChange();
    };
    const destination = { ...address, conversation: String(address.conversation) };
    const { signal } = upload.controller;
    return client.sendFiles(destination, upload.files, { id, ...content, onProgress, signal });
  }

  /** @param {PendingMessage[]} messages */
  #save(messages) {
    this.#session.storage.set('outbox', messages);
    this.#session.notifyChange();
  }
}
