// Random ids and conversation ids.

/** Returns 128 random bits in hex. `crypto.randomUUID` is unavailable on pages served over plain HTTP. */
export function newId() {
  const bytes = new Uint8Array(16);
  // React Native has no `crypto`. `Math.random` suffices, because an id must be unique but is not a secret.
  return encodeHex(globalThis.crypto?.getRandomValues(bytes) ?? bytes.map(() => Math.random() * 256));
}

/** @param {Uint8Array} bytes */
export function encodeHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** @param {string} conversationId */
export function isDirect(conversationId) {
  return conversationId.startsWith('direct:');
}
