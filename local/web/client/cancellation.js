// Tracks a client's pending operations, so that `ChatClient.stop` can cancel all of them.

import { createNamedError, markTransient } from './errors.js';

export class CancellationScope {
  /** @type {Error | undefined} Set once the scope is cancelled. */
  cancelReason;
  /** @type {Set<(reason: Error) => void>} One for each pending operation. */
  #abortCallbacks = new Set();

  /**
   * Rejects all pending and future operations with `reason`.
   * @param {Error} reason
   */
  cancel(reason) {
    this.cancelReason ??= reason;
    for (const abort of this.#abortCallbacks) abort(this.cancelReason);
  }

  /**
   * Throws if the scope is cancelled or `signal` is aborted.
   * @param {AbortSignal} [signal]
   */
  throwIfCancelled(signal) {
    if (this.cancelReason) throw this.cancelReason;
    if (signal?.aborted) throw createAbortError();
  }

  /**
   * Runs `operation`, and aborts it after `timeoutMs`, when `signal` aborts, or when the scope is cancelled.
   * @template T
   * @param {number} timeoutMs
   * @param {(signal: AbortSignal, restartTimer: () => void) => Promise<T>} operation
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  async withTimeout(timeoutMs, operation, signal) {
    this.throwIfCancelled(signal);
    const controller = new AbortController();
    /** @type {(reason: Error) => void} */
    let abort = () => {};
    const aborted = new Promise((_, reject) => {
      abort = (reason) => {
        reject(reason);
        controller.abort();
      };
    });
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    const onTimeout = () =>
      abort(markTransient(createNamedError('TimeoutError', `Timed out after ${Math.round(timeoutMs)} ms.`)));
    const restartTimer = () => {
      clearTimeout(timer);
      if (timeoutMs < Infinity) timer = setTimeout(onTimeout, timeoutMs);
    };
    const onAbort = () => abort(createAbortError());
    restartTimer();
    signal?.addEventListener('abort', onAbort);
    this.#abortCallbacks.add(abort);
    try {
      return await Promise.race([operation(controller.signal, restartTimer), aborted]);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      this.#abortCallbacks.delete(abort);
    }
  }

  /**
   * Resolves after `delayMs`, or earlier if `signal` aborts or the scope is cancelled. Never rejects.
   * @param {number} delayMs
   * @param {AbortSignal} [signal]
   */
  async sleep(delayMs, signal) {
    await this.withTimeout(delayMs, () => new Promise(() => {}), signal).catch(() => {});
  }
}

function createAbortError() {
  return createNamedError('AbortError', 'The call was cancelled.');
}
