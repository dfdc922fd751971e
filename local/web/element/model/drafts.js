// Each conversation's unsent input. The mode is stored with the text, because it determines whether sending
// spends a round and who can read it.

/**
 * @typedef {import('./chats.js').Chat} Chat
 * @typedef {'answer' | 'question' | 'free' | 'note'} SendMode A question is a free message that invites a reply.
 *
 * @typedef {object} Draft
 * @property {string} body
 * @property {SendMode} mode
 * @property {{ target: { replaces_id: string } | { replaces: number }, body: string } | undefined} correction
 *   A correction in progress. The other text and the mode are restored when it is sent or cancelled.
 * @property {File[]} files
 * @property {string[]} fileNames Unlike `files`, these survive a reload, so the user can be told what to attach again.
 */

export class DraftStore {
  #storage;

  /** @param {import('./storage.js').NamespacedStorage} storage */
  constructor(storage) {
    this.#storage = storage;
  }

  /** @param {Chat} chat @returns {Draft} */
  get(chat) {
    const key = getDraftKey(chat);
    return {
      mode: 'answer',
      fileNames: [],
      ...this.#storage.get(`draft-options ${key}`),
      body: this.#storage.get(`draft ${key}`) ?? '',
      files: this.#storage.get(`draft-files ${key}`) ?? [],
    };
  }

  /** @param {Chat} chat @param {Partial<Omit<Draft, 'fileNames'>>} fields */
  update(chat, fields) {
    const key = getDraftKey(chat);
    const { body, files, ...options } = { ...this.get(chat), ...fields };
    if (fields.files) options.fileNames = files.map((file) => file.name);
    const hasOptions = options.mode !== 'answer' || options.correction || options.fileNames.length > 0;
    this.#storage.set(`draft ${key}`, body);
    this.#storage.set(`draft-options ${key}`, hasOptions ? options : null);
    this.#storage.setTransient(`draft-files ${key}`, files);
  }
}

/**
 * Includes `opened_at`, so that a reused conversation id does not restore the previous conversation's draft.
 * @param {Chat} chat
 */
function getDraftKey({ key, isDirect, state }) {
  return `${key} ${isDirect ? '' : state?.opened_at}`;
}
