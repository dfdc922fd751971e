// HTTP requests to the API: bearer tokens, timeouts, and retries with exponential backoff and jitter.

import { CancellationScope } from './cancellation.js';
import { ChatError, isRetryable, markTransient } from './errors.js';
import { randomBetween, REQUEST_TIMEOUT_MS } from './timing.js';
import { getRemainingLifetimeMs, TokenCache } from './tokens.js';

/** @typedef {import('./types.js').Extras & { responseType?: 'json' | 'text' }} RequestOptions */

const INITIAL_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 10_000;
const MAX_BODY_BYTES = 256 * 1024;

export class HttpClient {
  scope = new CancellationScope();
  tokenCache;
  #options;
  #baseUrl;

  /** @param {import('./types.js').Options} options */
  constructor(options) {
    if (!/^https?:\/\/[^\s/?#]+[^\s?#]*$/i.test(options.url)) {
      throw new TypeError('`url` must be the base URL of the API, such as https://chat.example.com.');
    }
    this.#options = options;
    this.#baseUrl = options.url.replace(/\/$/, '');
    this.tokenCache = new TokenCache(options.token, this.scope);
  }

  /**
   * Sends a request, with retries, and returns the parsed response body.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} options
   */
  async request(method, path, { query, body, wait, signal, responseType } = {}) {
    const json = serializeBody(body);
    // A retried poll omits `wait`, so that the app learns immediately that the connection is back.
    const attempt = (/** @type {boolean} */ isRetry) =>
      this.requestOnce(method, path, { query, json, signal, responseType, wait: isRetry ? undefined : wait });
    return this.withRetry(attempt, signal);
  }

  /**
   * Calls `attempt` until it succeeds, throws an error that is not retryable, or `giveUpAfterMs` has elapsed.
   * @template T
   * @param {(isRetry: boolean) => Promise<T>} attempt
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  async withRetry(attempt, signal) {
    const { giveUpAfterMs = Infinity, onRetry } = this.#options;
    const deadline = Date.now() + giveUpAfterMs;
    for (let backoffMs = INITIAL_BACKOFF_MS; ; backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS)) {
      try {
        return await attempt(backoffMs > INITIAL_BACKOFF_MS);
      } catch (error) {
        this.scope.throwIfCancelled(signal);
        // Jitter is added to Retry-After. Otherwise clients that were rejected together would retry together.
        const delayMs = (error instanceof ChatError ? error.retryAfterMs : 0) + randomBetween(0, backoffMs);
        if (!isRetryable(error) || Date.now() + delayMs > deadline) throw error;
        onRetry?.(error, delayMs);
        await this.scope.sleep(delayMs, signal);
      }
    }
  }

  /**
   * Sends a request without backoff. After a 401 it refreshes the token and sends the request once more.
   * That applies to every 401, because API Gateway's response to an expired token has no `code`.
   * @param {string} method
   * @param {string} path
   * @param {Omit<RequestOptions, 'body'> & { json?: string }} options
   * @returns {Promise<any>}
   */
  async requestOnce(method, path, { query, json, wait, signal, responseType } = {}) {
    const url = this.#baseUrl + path + buildQueryString({ ...query, wait });
    const timeoutMs = (wait ?? 0) * 1000 + REQUEST_TIMEOUT_MS;
    const sendWithToken = (/** @type {string} */ token) => this.scope.withTimeout(timeoutMs,
      (signal) => this.#fetchBody(url, token, { method, body: json, signal }, responseType), signal);
    const token = await this.tokenCache.getToken();
    try {
      return await sendWithToken(token);
    } catch (error) {
      this.scope.throwIfCancelled(signal);
      if (!(error instanceof ChatError && error.status === 401)) throw error;
      this.tokenCache.invalidate(token);
      return sendWithToken(await this.tokenCache.getToken());
    }
  }

  /** @param {string} url @param {RequestInit} init */
  async fetch(url, init) {
    const { fetch = globalThis.fetch } = this.#options;
    const request = new Request(url, init);
    try {
      return await fetch(request);
    } catch (error) {
      throw markTransient(error);
    }
  }

  /**
   * API Gateway's 401 can lack CORS headers, and a browser then reports it as a network error. This returns a 401
   * in place of `error` if the token has expired and the unauthenticated health check is reachable.
   * @param {unknown} error
   * @param {string} token
   * @param {RequestInit['signal']} signal
   */
  async #classifyNetworkError(error, token, signal) {
    if (signal?.aborted) return error;
    const isExpired = getRemainingLifetimeMs(token) <= 0;
    if (isExpired && await this.fetch(`${this.#baseUrl}/healthz`, { signal }).then(({ ok }) => ok, () => false)) {
      return new ChatError(401, { code: 'token_expired', detail: 'The token has expired.' });
    }
    // The token may also have been revoked, or the device's clock may be slow.
    if (isExpired) this.tokenCache.invalidate(token);
    else this.tokenCache.invalidateSpeculatively(token);
    return error;
  }

  /** @param {string} url @param {string} token @param {RequestInit} init @param {'json' | 'text'} responseType */
  async #fetchBody(url, token, init, responseType = 'json') {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await this.fetch(url, { ...init, headers }).catch(async (error) => {
      throw await this.#classifyNetworkError(error, token, init.signal);
    });
    if (response.status === 204) return undefined;
    if (response.ok) return response[responseType]().catch((error) => Promise.reject(markTransient(error)));
    const error = await ChatError.from(response);
    if (error.code === 'login_replaced') this.scope.cancel(error);
    throw error;
  }
}

/** @param {string} conversationId */
export function getConversationPath(conversationId) {
  return `/v1/conversations/${encodeURIComponent(conversationId)}`;
}

/**
 * Rejects an oversized body locally. A server may reset the connection instead of responding with 413,
 * and retrying that network error would block every later send to the conversation.
 * @param {object | undefined} body
 */
function serializeBody(body) {
  if (body === undefined) return undefined;
  const json = JSON.stringify(body);
  // A UTF-16 code unit takes at most 3 bytes in UTF-8, so short bodies need no exact count.
  if (json.length * 3 > MAX_BODY_BYTES && new Blob([json]).size > MAX_BODY_BYTES) {
    throw new ChatError(413, { code: 'too_large', detail: 'The request body exceeds 256 KiB.' });
  }
  return json;
}

/**
 * Does not use `URLSearchParams`, which React Native implements only in part.
 * @param {import('./types.js').Query} query
 */
function buildQueryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : `${encodeURIComponent(name)}=${encodeURIComponent(value)}`);
  return pairs.length > 0 ? `?${pairs.join('&')}` : '';
}
