// A PNG file is an 8-byte signature followed by chunks: data length, type, data, and a CRC of the type and data.

import { createDataView, decodeLatin1, writeLatin1 } from './bytes.js';
import { clearExifGps } from './exif.js';

/** The type and keyword of a text chunk that can contain coordinates, possibly compressed. */
const METADATA_TEXT_PATTERN = /^(?:tEXt|zTXt|iTXt)(?:XML:com\.adobe\.xmp|Raw profile type (?:exif|xmp|app1)|exif:GPS)/i;
/** A private ancillary chunk type, which decoders skip. */
const BLANK_CHUNK_TYPE = 'blNk';

/** @param {Uint8Array} bytes */
export function clearPngGps(bytes) {
  const view = createDataView(bytes);
  for (let offset = 8; offset + 12 <= bytes.length;) {
    const crcOffset = offset + 8 + view.getUint32(offset);
    if (crcOffset + 4 > bytes.length) return;
    const typeAndData = bytes.subarray(offset + 4, crcOffset);
    const prefix = decodeLatin1(typeAndData.subarray(0, 32));
    const [isExif, isMetadataText] = [prefix.startsWith('eXIf'), METADATA_TEXT_PATTERN.test(prefix)];
    if (isExif) clearExifGps(typeAndData.subarray(4));
    if (isMetadataText) writeLatin1(typeAndData.fill(0), 0, BLANK_CHUNK_TYPE);
    if (isExif || isMetadataText) view.setUint32(crcOffset, computeCrc32(typeAndData));
    offset = crcOffset + 4;
  }
}

/** @param {Uint8Array} bytes */
function computeCrc32(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}
