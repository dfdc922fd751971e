// Removal of GPS coordinates from uploads. test_files.py checks that a browser decodes the result.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { deflateSync, gzipSync } from 'node:zlib';

import { ChatClient } from '../../local/web/chat-rounds.js';

const LATITUDE = 'LATITUDE-RATIONALS-24-B.';
const PIXELS = 'pixel data';
const concat = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));

function encodeInteger(value, byteCount, byteOrder = 'BE') {
  const bytes = Buffer.alloc(byteCount);
  bytes[`writeUInt${byteOrder}`](value, 0, byteCount);
  return bytes;
}

/** A TIFF structure whose first directory has an orientation, a GPS directory and a tag after it. */
function createExif(byteOrder = 'BE') {
  const [u16, u32] = [2, 4].map((byteCount) => (value) => encodeInteger(value, byteCount, byteOrder));
  const encodeEntry = (tag, type, count, value) => concat(u16(tag), u16(type), u32(count), value);
  const orientationEntry = encodeEntry(0x0112, 3, 1, concat(u16(6), u16(0)));
  const lastEntry = encodeEntry(0x9000, 7, 4, '0232');
  const header = concat(byteOrder === 'BE' ? 'MM' : 'II', u16(42), u32(8));
  return {
    bytes: concat(header, u16(3), orientationEntry, encodeEntry(0x8825, 4, 1, u32(50)), lastEntry, u32(0),
      u16(1), encodeEntry(2, 5, 3, u32(68)), u32(0), LATITUDE),
    expectedPrefix: concat(header, u16(2), orientationEntry, lastEntry, u32(0)),
  };
}

const XMP = '<x:xmpmeta><rdf:Description tiff:Orientation="6" exif:GPSLatitude="51,30.44N">' +
  '<exif:GPSLongitude>0,7.65W</exif:GPSLongitude></rdf:Description></x:xmpmeta>';
const createJpeg = (...payloads) => concat('\xff\xd8',
  ...payloads.map((payload) => concat('\xff\xe1', encodeInteger(payload.length + 2, 2), payload)), PIXELS, '\xff\xd9');
const createBox = (type, payload) => concat(encodeInteger(payload.length + 8, 4), type, payload);

function createPngChunk(type, data) {
  const crc = gzipSync(concat(type, data)).subarray(-8, -4).reverse();
  return concat(encodeInteger(data.length, 4), type, data, crc);
}

/** Sends `bytes` through a mock API, and returns what the object store received. */
async function upload(bytes, properties) {
  let metadata, uploaded;
  const fetch = async (request) => {
    if (request.method === 'PUT') uploaded = Buffer.from(await request.arrayBuffer());
    else if (request.url.endsWith('/files')) metadata = await request.json();
    return Response.json({ file: 'f', upload: { url: 'http://127.0.0.1/f', headers: {} }, messages: [] });
  };
  const client = new ChatClient({ url: 'http://127.0.0.1', token: 't', fetch });
  await client.sendFiles({ conversation: 'c1' }, Object.assign(new File([bytes], 'photo'), properties));
  assert.equal(metadata.sha256, createHash('sha256').update(uploaded).digest('hex'));
  assert.deepEqual([metadata.name, metadata.size, uploaded.length], ['photo', bytes.length, bytes.length]);
  return uploaded;
}

const containers = {
  'JPEG': (exif) => createJpeg(concat('Exif\0\0', exif)),
  'JPEG with a second image': (exif) => concat(createJpeg('first image'), createJpeg(concat('Exif\0\0', exif))),
  'WebP': (exif) => concat('RIFF\0\0\0\0WEBPVP8 \x0a\0\0\0', PIXELS, 'EXIF', encodeInteger(exif.length, 4, 'LE'), exif),
  'HEIC': (exif) => concat(createBox('ftyp', 'heic\0\0\0\0'), createBox('mdat', concat('\0\0\0\0', exif, PIXELS))),
  'TIFF': (exif) => concat(exif, PIXELS),
};
for (const [name, createFile] of Object.entries(containers)) {
  test(`${name}: the EXIF GPS directory is removed, and other tags and pixels stay`, async () => {
    for (const { bytes, expectedPrefix } of [createExif('BE'), createExif('LE')]) {
      const uploaded = await upload(createFile(bytes));
      assert.deepEqual(uploaded, createFile(Buffer.concat([expectedPrefix], bytes.length)));
    }
  });
}

test('XMP coordinates are removed, and other properties stay', async () => {
  const text = (await upload(createJpeg(concat('http://ns.adobe.com/xap/1.0/\0', XMP)))).toString('latin1');
  assert.doesNotMatch(text, /GPS|51,30|7\.65/);
  assert.match(text, /<rdf:Description tiff:Orientation="6" +> +<\/rdf:Description>/);
});

test('PNG: coordinates are removed from EXIF and compressed text chunks, with valid CRCs', async () => {
  const { bytes, expectedPrefix } = createExif();
  const profile = concat('Raw profile type exif\0\0', deflateSync(bytes.toString('hex')));
  const createPng = (...chunks) => concat('\x89PNG\r\n\x1a\n', ...chunks, createPngChunk('IDAT', PIXELS));
  assert.deepEqual(
    await upload(createPng(createPngChunk('eXIf', bytes), createPngChunk('zTXt', profile))),
    createPng(
      createPngChunk('eXIf', Buffer.concat([expectedPrefix], bytes.length)),
      createPngChunk('blNk', Buffer.alloc(profile.length))));
});

test('video: the location boxes of Android, iOS and 3GPP files are cleared', async () => {
  const location = '+51.5074-000.1278/';
  const boxes = [
    createBox('\xa9xyz', `\0\x12\x15\xc7${location}`),
    createBox('data', `\0\0\0\x01\0\0\0\0${location}`),
    createBox('loci', `\0\0\0\0\x15\xc7${LATITUDE}`),
  ];
  const uploaded = await upload(concat(createBox('ftyp', 'mp42\0\0\0\0'), ...boxes, createBox('mdat', PIXELS)));
  assert.doesNotMatch(uploaded.toString('latin1'), /5074|1278|LATITUDE/);
  assert.ok(uploaded.includes(createBox('mdat', PIXELS)));
});

test('a sha256 property is recomputed if the file changes', async () => {
  const jpeg = containers.JPEG(createExif().bytes);
  assert.ok(!(await upload(jpeg, { sha256: createHash('sha256').update(jpeg).digest('hex') })).includes(LATITUDE));
});

test('other file types are uploaded unchanged, and truncated images do not throw', async () => {
  const pdf = concat('%PDF', createExif().bytes, XMP);
  assert.deepEqual(await upload(pdf), pdf);
  const jpeg = containers.JPEG(createExif().bytes);
  for (let length = 1; length < jpeg.length; length++) await upload(jpeg.subarray(0, length));
});
