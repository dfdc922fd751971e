// Timing values that HTTP requests and WebSockets share.

/** Timeout for one request, excluding a long poll's `wait`. */
export const REQUEST_TIMEOUT_MS = 10_000;

/** @param {number} min @param {number} max */
export function randomBetween(min, max) {
  return min + Math.random() * (max - min);
}
