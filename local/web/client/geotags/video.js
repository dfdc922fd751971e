// An MP4 or QuickTime file consists of boxes: a 32-bit size, a 4-character type, and the payload.

import { createDataView, decodeLatin1, findAll, writeLatin1 } from './bytes.js';

/** An ISO 6709 location, such as `+51.5074-000.1278+012.3/`. */
const LOCATION_PATTERN = /^[+-]\d{2}[\d.]*[+-]\d{3}[\d.+-]*/;
const MAX_LOCATION_BYTES = 64;
/** A larger size means that the match is not a box, but part of the video data. */
const MAX_3GPP_BOX_BYTES = 255;

/** @param {Uint8Array} bytes */
export function clearVideoGps(bytes) {
  // Android writes an ISO 6709 string in a `©xyz` box, and iOS in a `data` box of type 1 (UTF-8).
  for (const prefix of ['\xa9xyz', 'data\0\0\0\x01']) {
    for (const offset of findAll(bytes, prefix)) {
      // The 4 bytes before the string include its language.
      const start = offset + prefix.length + 4;
      const location = LOCATION_PATTERN.exec(decodeLatin1(bytes.subarray(start, start + MAX_LOCATION_BYTES)));
      if (location) writeLatin1(bytes, start, location[0].replace(/\d/g, '0'));
    }
  }
  // 3GPP's `loci` box is binary. It becomes a `free` box, which players skip.
  for (const offset of findAll(bytes, 'loci\0\0\0\0').filter((offset) => offset >= 4)) {
    const size = createDataView(bytes).getUint32(offset - 4);
    if (size <= MAX_3GPP_BOX_BYTES) writeLatin1(bytes.fill(0, offset, offset - 4 + size), offset, 'free');
  }
}
