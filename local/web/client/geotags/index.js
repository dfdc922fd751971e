// Removes GPS coordinates from photos and videos before they are uploaded.
//
// Every edit overwrites bytes in place. Nothing is decoded or moved, so pixels, orientation and the offsets in
// any container stay valid, and only PNG's container has to be parsed.

import { findAll, matchesAt } from './bytes.js';
import { clearExifGps } from './exif.js';
import { clearPngGps } from './png.js';
import { clearVideoGps } from './video.js';
import { clearXmpGps } from './xmp.js';

/** @type {{ offset: number, signature: string, clearGps: (bytes: Uint8Array) => void }[]} */
const FORMATS = [
  { offset: 0, signature: '\x89PNG', clearGps: clearPngGps },
  // JPEG
  { offset: 0, signature: '\xff\xd8\xff', clearGps: clearEmbeddedGps },
  { offset: 8, signature: 'WEBP', clearGps: clearEmbeddedGps },
  // HEIC, AVIF, MP4 and QuickTime
  { offset: 4, signature: 'ftyp', clearGps: clearEmbeddedGps },
  // TIFF and DNG, in both byte orders
  { offset: 0, signature: 'II*\0', clearGps: clearEmbeddedGps },
  { offset: 0, signature: 'MM\0*', clearGps: clearEmbeddedGps },
];

/**
 * Returns the content of `file` without coordinates, or undefined if it has none.
 * @param {Blob} file
 */
export async function removeGeotags(file) {
  // React Native's Blob cannot be read.
  if (!file.arrayBuffer) return undefined;
  const header = new Uint8Array(await file.slice(0, 12).arrayBuffer());
  const format = FORMATS.find(({ offset, signature }) => matchesAt(header, offset, signature));
  if (!format) return undefined;
  const original = new Uint8Array(await file.arrayBuffer());
  const edited = original.slice();
  format.clearGps(edited);
  for (let index = 0; index < edited.length; index++) {
    if (edited[index] !== original[index]) return new Blob([edited], { type: file.type });
  }
  return undefined;
}

/**
 * Searches the whole file, because a photo can embed further images and a video, each with its own metadata.
 * @param {Uint8Array} bytes
 */
function clearEmbeddedGps(bytes) {
  for (const offset of [...findAll(bytes, 'II*\0'), ...findAll(bytes, 'MM\0*')]) clearExifGps(bytes.subarray(offset));
  clearXmpGps(bytes);
  clearVideoGps(bytes);
}
