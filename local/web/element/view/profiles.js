// Caches display names and avatar URLs from the element's `people` callback. The fallback name is the user id.

/**
 * @typedef {{ name?: string, avatar?: string }} Profile
 * @typedef {(user: string) => Profile | null | undefined | Promise<Profile | null | undefined>} ProfileProvider
 */

const RETRY_DELAY_MS = 30_000;

export class ProfileCache {
  /** @type {ProfileProvider | undefined} */
  #provider;
  #onChange;
  /** @type {Map<string, Profile>} */
  #profiles = new Map();
  /** @type {Map<string, Promise<void>>} */
  #requests = new Map();

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /**
   * A new provider is called again for every user. Cached profiles are used until it responds.
   * @param {ProfileProvider | undefined} provider
   */
  setProvider(provider) {
    if (provider !== this.#provider) this.#requests.clear();
    this.#provider = provider;
  }

  /** @param {string} user */
  get(user) {
    if (!this.#requests.has(user)) {
      this.#requests.set(user, this.#loadProfile(user).catch((error) => this.#handleError(user, error)));
    }
    const { name, avatar } = this.#profiles.get(user) ?? {};
    return { name: String(name || user), avatar };
  }

  /**
   * Like `get`, but waits for the provider.
   * @param {string} user
   */
  async load(user) {
    this.get(user);
    await this.#requests.get(user);
    return this.get(user);
  }

  /** @param {string} user @param {unknown} error */
  #handleError(user, error) {
    reportError(error);
    setTimeout(() => this.#requests.delete(user), RETRY_DELAY_MS);
  }

  /** @param {string} user */
  async #loadProfile(user) {
    const result = this.#provider?.(user);
    // A synchronous result is stored synchronously, so that the user id is never rendered first.
    const isPromise = result && 'then' in result;
    this.#profiles.set(user, (isPromise ? await result : result) ?? {});
    if (isPromise) this.#onChange();
  }
}
