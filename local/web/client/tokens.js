// Caches the bearer token that all of a client's requests share.

import { ChatError, markTransient } from './errors.js';
import { REQUEST_TIMEOUT_MS } from './timing.js';

/** During a network outage, the token function is called at most once in this interval. */
const MIN_SPECULATIVE_REFRESH_INTERVAL_MS = 30_000;

export class TokenCache {
  #provider;
  #scope;
  /** @type {Promise<string> | undefined} Shared, so that concurrent requests call the provider once. */
  #tokenPromise;
  /** @type {string | undefined} The resolved value of `#tokenPromise`. */
  #token;
  #fetchedAt = 0;
  #hasReceivedJwt = false;

  /**
   * @param {import('./types.js').Options['token']} provider
   * @param {import('./cancellation.js').CancellationScope} scope
   */
  constructor(provider, scope) {
    if (typeof provider !== 'string' && typeof provider !== 'function') {
      throw new TypeError('`token` must be a string, or a function that returns one.');
    }
    this.#provider = provider;
    this.#scope = scope;
  }

  getToken() {
    this.#tokenPromise ??= this.#scope.withTimeout(REQUEST_TIMEOUT_MS, () => this.#fetchToken()).then(
      (token) => (this.#token = token),
      (error) => {
        this.#tokenPromise = undefined;
        throw error;
      },
    );
    return this.#tokenPromise;
  }

  /**
   * Removes `token` from the cache. Does nothing if a newer token has already replaced it.
   * @param {string} token
   */
  invalidate(token) {
    if (token === this.#token) this.#tokenPromise = this.#token = undefined;
  }

  /**
   * Invalidates `token` after an error that may or may not be a 401, unless the token was fetched recently.
   * @param {string} token
   */
  invalidateSpeculatively(token) {
    if (Date.now() - this.#fetchedAt >= MIN_SPECULATIVE_REFRESH_INTERVAL_MS) this.invalidate(token);
  }

  async #fetchToken() {
    const token = typeof this.#provider === 'string' ? this.#provider : await this.#callProvider(this.#provider);
    // `fetch` rejects an invalid header value with a TypeError that does not name the cause.
    if (typeof token !== 'string' || !/^[!-~]+$/.test(token.trim()) || isWrappedJwt(token)) {
      throw new ChatError(401, { code: 'unauthorized', detail: '`token` must return the JWT alone, as a string.' });
    }
    this.#fetchedAt = Date.now();
    this.#hasReceivedJwt ||= isJwt(token);
    return token.trim();
  }

  /** @param {() => string | Promise<string>} provider */
  async #callProvider(provider) {
    try {
      const result = await provider();
      // A function that returns `response.text()` without checking the status yields the body of an error response.
      const isErrorBody = isNonJwtText(result) && (this.#hasReceivedJwt || /[<{ ]/.test(result.trim()));
      if (isErrorBody) throw new Error('`token` returned text that is not a JWT. The login service may be down.');
      return result;
    } catch (error) {
      throw markTransient(error);
    }
  }
}

/** @param {string} text */
function isJwt(text) {
  return Object.keys(decodeClaims(text.trim())).length > 0;
}

/**
 * True for a JWT inside other text, such as JSON or an `Authorization` value. That is a bug, not an outage.
 * @param {string} text
 */
function isWrappedJwt(text) {
  return !isJwt(text) && /\beyJ[\w-]+\.eyJ[\w-]+\./.test(text);
}

/** @param {unknown} value */
export function isNonJwtText(value) {
  return typeof value === 'string' && !isJwt(value) && !isWrappedJwt(value);
}

/**
 * Returns the time until `exp` by the device's clock, which may be wrong. NaN if the token has no `exp`.
 * @param {string} token
 */
export function getRemainingLifetimeMs(token) {
  return Number(decodeClaims(token).exp) * 1000 - Date.now();
}

/**
 * Decodes a JWT's claims without verifying its signature. Returns `{}` if `token` is not a JWT.
 * @param {string} token
 * @returns {Record<string, unknown>}
 */
export function decodeClaims(token) {
  const payload = /^[\w-]+\.([\w-]+)\.[\w-]+$/.exec(token)?.[1] ?? '';
  try {
    const bytes = atob(payload.replace(/-/g, '+').replace(/_/g, '/'));
    // React Native has no `TextDecoder`, so `decodeURIComponent` decodes the UTF-8.
    const escapes = Array.from(bytes, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
    return { ...JSON.parse(decodeURIComponent(escapes.join(''))) };
  } catch {
    return {};
  }
}
