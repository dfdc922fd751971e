// EXIF metadata is a TIFF structure: a header with the byte order and the offset of the first directory (IFD).
// An IFD is an entry count, 12-byte entries (tag, type, count, value or offset), and the next IFD's offset.

import { createDataView } from './bytes.js';

const GPS_IFD_TAG = 0x8825;
const ENTRY_BYTES = 12;
/** The size of one value, indexed by TIFF type. */
const TYPE_BYTES = [0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4];
/** Together with the checks on the GPS entry, this rejects pixel data that happens to match a TIFF header. */
const MAX_ENTRY_COUNT = 512;

/**
 * Zeroes the GPS IFD with its values, and deletes the entry that points to it.
 * @param {Uint8Array} tiff Starts at a TIFF header, and may continue past the end of the structure.
 */
export function clearExifGps(tiff) {
  if (tiff.length < 8) return;
  const view = createDataView(tiff);
  const isLittleEndian = tiff[0] === 'I'.charCodeAt(0);
  const readUint16 = (/** @type {number} */ offset) => view.getUint16(offset, isLittleEndian);
  const readUint32 = (/** @type {number} */ offset) => view.getUint32(offset, isLittleEndian);
  const getValueBytes = (/** @type {number} */ entry) => TYPE_BYTES[readUint16(entry + 2)] * readUint32(entry + 4);
  /** @param {number} ifd Returns the offsets of the entries that lie within the file. */
  const getEntries = (ifd) => {
    const count = ifd + 2 <= tiff.length ? readUint16(ifd) : 0;
    return Array.from({ length: count > MAX_ENTRY_COUNT ? 0 : count }, (_, index) => ifd + 2 + index * ENTRY_BYTES)
      .filter((entry) => entry + ENTRY_BYTES <= tiff.length);
  };

  const firstIfd = readUint32(4);
  const entries = getEntries(firstIfd);
  const pointerEntry = entries.find((entry) => readUint16(entry) === GPS_IFD_TAG && getValueBytes(entry) === 4);
  if (pointerEntry === undefined) return;

  const gpsIfd = readUint32(pointerEntry + 8);
  const gpsEntries = getEntries(gpsIfd);
  for (const entry of gpsEntries) {
    // A value of up to 4 bytes is stored in the entry itself.
    const [valueOffset, valueBytes] = [readUint32(entry + 8), getValueBytes(entry)];
    if (valueBytes > 4 && valueOffset + valueBytes <= tiff.length) tiff.fill(0, valueOffset, valueOffset + valueBytes);
  }
  if (gpsEntries.length > 0) tiff.fill(0, gpsIfd, gpsIfd + 2 + gpsEntries.length * ENTRY_BYTES);

  const ifdEnd = firstIfd + 2 + entries.length * ENTRY_BYTES + 4;
  tiff.copyWithin(pointerEntry, pointerEntry + ENTRY_BYTES, ifdEnd).fill(0, ifdEnd - ENTRY_BYTES, ifdEnd);
  view.setUint16(firstIfd, entries.length - 1, isLittleEndian);
}
