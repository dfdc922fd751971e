// XMP metadata is XML. Only the coordinates are removed, because HDR and motion photos need the other properties.

import { decodeLatin1, findAll, writeLatin1 } from './bytes.js';

const PROPERTY = '[\\w-]+:(?:GPS\\w*|Latitude|Longitude)';
const PROPERTY_PATTERN = new RegExp(`<(${PROPERTY})\\s*>[^]*?</\\1>|(?<=\\s)${PROPERTY}\\s*=\\s*(["'])[^]*?\\2`, 'gi');

/**
 * Replaces each coordinate property, whether an element or an attribute, with spaces.
 * @param {Uint8Array} bytes
 */
export function clearXmpGps(bytes) {
  const starts = findAll(bytes, '<rdf:Description');
  const ends = ['</rdf:RDF>', '</x:xmpmeta>'].flatMap((tag) => findAll(bytes, tag)).sort((a, b) => a - b);
  let previousEnd = 0;
  for (const end of ends) {
    const start = starts.find((offset) => offset >= previousEnd) ?? end;
    for (const { 0: property, index = 0 } of decodeLatin1(bytes.subarray(start, end)).matchAll(PROPERTY_PATTERN)) {
      writeLatin1(bytes, start + index, ' '.repeat(property.length));
    }
    previousEnd = end;
  }
}
