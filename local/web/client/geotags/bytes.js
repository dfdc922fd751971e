// Searching in binary data. A string argument or result has one character per byte (Latin-1).

/** @param {Uint8Array} bytes @param {number} offset @param {string} pattern */
export function matchesAt(bytes, offset, pattern) {
  for (let index = 0; index < pattern.length; index++) {
    if (bytes[offset + index] !== pattern.charCodeAt(index)) return false;
  }
  return true;
}

/**
 * Returns the offset of each occurrence of `pattern`.
 * @param {Uint8Array} bytes
 * @param {string} pattern
 */
export function findAll(bytes, pattern) {
  const firstByte = pattern.charCodeAt(0);
  const offsets = [];
  for (let offset = bytes.indexOf(firstByte); offset >= 0; offset = bytes.indexOf(firstByte, offset + 1)) {
    if (matchesAt(bytes, offset, pattern)) offsets.push(offset);
  }
  return offsets;
}

/** @param {Uint8Array} bytes */
export function decodeLatin1(bytes) {
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join('');
}

/** @param {Uint8Array} bytes @param {number} offset @param {string} text */
export function writeLatin1(bytes, offset, text) {
  bytes.set(Array.from(text, (character) => character.charCodeAt(0)), offset);
}

/** @param {Uint8Array} bytes */
export function createDataView(bytes) {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
