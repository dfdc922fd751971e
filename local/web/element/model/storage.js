// JSON values in `sessionStorage`, which survive a reload, and transient values such as files, which do not.

/** @type {Map<string, any>} Shared by all sessions, so that it outlives an element that is detached or recreated. */
const cache = new Map();

export class NamespacedStorage {
  /** Separates the values of different servers and users. */
  namespace = '';

  /** @param {string} name */
  get(name) {
    const key = this.#getKey(name);
    if (!cache.has(key)) cache.set(key, JSON.parse(ignoreErrors(() => sessionStorage.getItem(key)) ?? 'null'));
    return cache.get(key);
  }

  /**
   * A falsy `value` removes the item.
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    const key = this.#getKey(name);
    cache.set(key, value);
    ignoreErrors(() => (value ? sessionStorage.setItem(key, JSON.stringify(value)) : sessionStorage.removeItem(key)));
  }

  /**
   * Stores `value` in memory only.
   * @param {string} name
   * @param {unknown} value
   */
  setTransient(name, value) {
    cache.set(this.#getKey(name), value);
  }

  /** @param {string} name */
  #getKey(name) {
    return `chat-rounds ${this.namespace} ${name}`;
  }
}

/**
 * `sessionStorage` throws in a sandboxed iframe and when its quota is exceeded. The cache alone is used then.
 * @template T
 * @param {() => T} operation
 */
function ignoreErrors(operation) {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
