// Detects user activity and restored connectivity in a browser. On other platforms the app calls
// `catchUp` and `markPresent` itself.

/**
 * Returns a function that removes the listeners.
 * @param {{ catchUp: () => void, markPresent: () => void }} stream
 */
export function addActivityListeners(stream) {
  if (typeof document === 'undefined') return () => {};
  const controller = new AbortController();
  const options = { signal: controller.signal, capture: true, passive: true };
  document.addEventListener('visibilitychange', () => document.hidden || stream.catchUp(), options);
  window.addEventListener('online', () => stream.catchUp(), options);
  for (const type of ['keydown', 'pointerdown', 'wheel']) {
    document.addEventListener(type, () => stream.markPresent(), options);
  }
  return () => controller.abort();
}
