// Maintains a WebSocket connection in the background. It opens a replacement before the token expires or the
// gateway's duration limit is reached, and reconnects with exponential backoff after a failure.

import { ChatError } from './errors.js';
import { SocketConnection } from './socket-connection.js';
import { randomBetween, REQUEST_TIMEOUT_MS } from './timing.js';
import { getRemainingLifetimeMs } from './tokens.js';

/** @typedef {{ connection: SocketConnection, token: string, openedAt: number }} SocketSession */

/** How long polling is deferred while a socket connects. A long poll occupies a Lambda execution for its whole wait. */
const CONNECT_GRACE_MS = 3000;
const INITIAL_BACKOFF_MS = 5000;
const MAX_BACKOFF_MS = 300_000;
/** A connection that lasted this long resets the backoff. */
const STABLE_CONNECTION_MS = 60_000;
/** API Gateway's limit on the duration of a connection. */
const MAX_CONNECTION_AGE_MS = 7_200_000;
/** How long before its expiry a connection is replaced. */
const RENEWAL_MARGIN_MS = { min: 60_000, max: 120_000 };

export class ReconnectingSocket {
  /** @type {SocketConnection | undefined} Set only after the connection has received its first sync response. */
  connection;
  /** Whether a connection is likely to be ready shortly, so that polling can be deferred. */
  isConnectingSoon = false;
  #http;
  #WebSocket;
  #callbacks;
  #closeController = new AbortController();
  #backoffController = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #graceTimer;

  /**
   * @param {import('./http-client.js').HttpClient} http
   * @param {import('./types.js').SocketClass} WebSocket
   * @param {import('./socket-connection.js').SocketCallbacks & { onStateChange: () => void }} callbacks
   */
  constructor(http, WebSocket, callbacks) {
    this.#http = http;
    this.#WebSocket = WebSocket;
    this.#callbacks = callbacks;
    this.#setGracePeriod(CONNECT_GRACE_MS);
    this.#runReconnectLoop().finally(() => this.#setGracePeriod(0));
  }

  skipBackoff() {
    this.#backoffController.abort();
  }

  close() {
    this.#closeController.abort();
    this.skipBackoff();
  }

  async #runReconnectLoop() {
    const { scope } = this.#http;
    for (let backoffMs = INITIAL_BACKOFF_MS; ; backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS)) {
      const startedAt = Date.now();
      const error = await this.#runRenewalLoop().catch((error) => error);
      const wasStable = this.connection !== undefined && Date.now() - startedAt >= STABLE_CONNECTION_MS;
      this.connection = undefined;
      const apiError = error instanceof ChatError ? error : undefined;
      if (apiError?.code === 'login_replaced') scope.cancel(apiError);
      const isPushDisabled = apiError?.status === 404;
      if (isPushDisabled || scope.cancelReason || this.#closeController.signal.aborted) return;

      if (wasStable) backoffMs = INITIAL_BACKOFF_MS;
      // After `too_many_sockets`, wait for `skipBackoff`: each reconnect evicts another of the user's 16 sockets.
      const isEvicted = apiError?.code === 'too_many_sockets';
      const delayMs = isEvicted ? Infinity : (apiError?.retryAfterMs ?? 0) + randomBetween(0, backoffMs);
      // When the gateway drops all connections at once, the clients must not all fall back to polling.
      this.#setGracePeriod(wasStable && error.name === 'NetworkError' ? delayMs + CONNECT_GRACE_MS : 0);
      this.#backoffController = new AbortController();
      await scope.sleep(delayMs, this.#backoffController.signal);
    }
  }

  /** Connects, then renews the connection until one fails. Each closes only after its replacement is ready. */
  async #runRenewalLoop() {
    let session = await this.#connect();
    try {
      for (;;) {
        this.connection = session.connection;
        this.#setGracePeriod(0);
        await this.#waitUntilRenewalDue(session);
        const nextSession = await this.#connect();
        session.connection.close();
        session = nextSession;
      }
    } finally {
      session.connection.close();
    }
  }

  /** @returns {Promise<SocketSession>} */
  async #connect() {
    const { tokenCache, scope } = this.#http;
    const { signal } = this.#closeController;
    const { url } = await this.#http.requestOnce('POST', '/v1/sockets', { signal });
    const token = await tokenCache.getToken();
    const connection = new SocketConnection(new this.#WebSocket(url), this.#callbacks);
    connection.closed.catch(({ code }) => code === 'token_expired' && tokenCache.invalidate(token));
    try {
      await scope.withTimeout(REQUEST_TIMEOUT_MS, () => connection.ready, signal);
      return { connection, token, openedAt: Date.now() };
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  /**
   * Resolves when the session is about to expire and a new one would outlast it. Rejects if it closes first.
   * @param {SocketSession} session
   */
  async #waitUntilRenewalDue({ connection, token, openedAt }) {
    const { tokenCache, scope } = this.#http;
    const renewalDeadline = openedAt + MAX_CONNECTION_AGE_MS - getRenewalMarginMs();
    do {
      const delayMs = Math.min(renewalDeadline - Date.now(), getTokenRefreshDelayMs(token));
      await scope.withTimeout(delayMs, () => connection.closed, this.#closeController.signal).catch((error) => {
        if (connection.isClosed || error.name !== 'TimeoutError') throw error;
      });
      tokenCache.invalidate(token);
      // An authentication library may return its cached token until that is closer to expiry.
    } while (Date.now() < renewalDeadline && (await tokenCache.getToken()) === token);
  }

  /**
   * Sets `isConnectingSoon` for `durationMs`. Zero clears it.
   * @param {number} durationMs
   */
  #setGracePeriod(durationMs) {
    clearTimeout(this.#graceTimer);
    this.isConnectingSoon = durationMs > 0;
    if (durationMs > 0) this.#graceTimer = setTimeout(() => this.#setGracePeriod(0), durationMs);
    this.#callbacks.onStateChange();
  }
}

function getRenewalMarginMs() {
  return randomBetween(RENEWAL_MARGIN_MS.min, RENEWAL_MARGIN_MS.max);
}

/**
 * Returns Infinity if `exp` has passed although the server accepted the token, because the device's clock may be
 * wrong. The server then reports the real expiry with a `closing` frame.
 * @param {string} token
 */
function getTokenRefreshDelayMs(token) {
  const remainingMs = getRemainingLifetimeMs(token);
  return remainingMs > 1000 ? remainingMs - Math.min(remainingMs / 2, getRenewalMarginMs()) : Infinity;
}
