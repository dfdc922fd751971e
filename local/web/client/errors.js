// Error responses of the API, and errors that originate in the client.

/** An HTTP error response. `code` is undefined if the response came from a gateway or a proxy. */
export class ChatError extends Error {
  /**
   * @param {number} status
   * @param {{ code?: string, detail?: string }} problem The RFC 9457 response body.
   */
  constructor(status, { code, detail } = {}, retryAfterMs = 0) {
    super(detail ?? `HTTP ${status}`);
    this.name = 'ChatError';
    this.status = status;
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }

  /** @param {Response} response */
  static async from(response) {
    const problem = await response.json().catch(() => null);
    const retryAfter = response.headers.get('retry-after') ?? '0';
    const retryAfterMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    return new ChatError(response.status, problem ?? {}, retryAfterMs > 0 ? retryAfterMs : 0);
  }
}

/** Errors are marked rather than wrapped, so that the app receives the original error. */
const transientErrors = new WeakSet();

/**
 * Marks a transport error, a timeout or a failure of the token function as retryable, and returns it.
 * @param {unknown} cause
 */
export function markTransient(cause) {
  const error = cause && typeof cause === 'object' ? cause : new Error(String(cause));
  transientErrors.add(error);
  return /** @type {Error} */ (error);
}

/**
 * Whether the same request could succeed later. An unmarked error, such as a bug in a callback, is not retried.
 * @param {unknown} error
 */
export function isRetryable(error) {
  if (error instanceof ChatError) return error.status >= 500 || [408, 429].includes(error.status);
  return transientErrors.has(Object(error));
}

/**
 * Creates an error that is identified by its `name`, like a `DOMException`, which React Native lacks.
 * @param {'AbortError' | 'TimeoutError' | 'NetworkError'} name
 * @param {string} message
 */
export function createNamedError(name, message) {
  return Object.assign(new Error(message), { name });
}
