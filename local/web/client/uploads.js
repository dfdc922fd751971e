// File uploads. The API returns a presigned URL, and the client PUTs the bytes directly to the object store.

import { ChatError, createNamedError, isRetryable, markTransient } from './errors.js';
import { removeGeotags } from './geotags/index.js';
import { getConversationPath } from './http-client.js';
import { encodeHex } from './ids.js';

/**
 * @typedef {import('./http-client.js').HttpClient} HttpClient
 * @typedef {import('./types.js').Upload} Upload
 * @typedef {{ url: string, headers: Record<string, string> }} PresignedRequest
 * @typedef {{ onProgress: (sentBytes: number) => void, signal?: AbortSignal }} PutOptions
 * @typedef {{ status: number, text: string }} PutResponse
 */

export const MAX_FILES_PER_MESSAGE = 10;
export const MAX_FILE_BYTES = 25 * 1024 * 1024;
/** An upload times out after this long without progress. */
const IDLE_TIMEOUT_MS = 30_000;
/** `fetch` reports no upload progress, so its timeout allows for a transfer at this rate. */
const MIN_BYTES_PER_MS = 16;

/**
 * Uploads a message's files sequentially and returns their file ids. Upload ids derive from the message `id`,
 * so a second call with the same `id` returns the same file ids.
 * @param {HttpClient} http
 * @param {{ id: string, conversation: string, from?: string, files: Upload[] }} message
 * @param {import('./types.js').Watch} options
 */
export async function uploadFiles(http, { id, conversation, from, files }, { onProgress, signal }) {
  if (files.length > MAX_FILES_PER_MESSAGE || files.some((file) => file.size > MAX_FILE_BYTES)) {
    throw new ChatError(413, { code: 'too_large', detail: 'A message can have at most 10 files of 25 MiB each.' });
  }
  const totalBytes = files.reduce((sum, file) => sum + file.size, 0);
  const fileIds = [];
  let completedBytes = 0;
  const reportProgress = (/** @type {number} */ sentBytes) => onProgress?.(completedBytes + sentBytes, totalBytes);
  for (const [index, file] of files.entries()) {
    const { content, metadata } = await prepareFile(file);
    const json = JSON.stringify({ id: `${id}/${index}`, from, ...metadata });
    // Each attempt requests a new presigned URL, because the previous one may have expired.
    fileIds.push(await http.withRetry(async () => {
      const created = await http.requestOnce('POST', `${getConversationPath(conversation)}/files`, { json, signal });
      reportProgress(0);
      await putObject(http, created.upload, content, { signal, onProgress: reportProgress });
      return /** @type {string} */ (created.file);
    }, signal));
    reportProgress(file.size);
    completedBytes += file.size;
  }
  http.scope.throwIfCancelled(signal);
  return fileIds;
}

/** @param {Upload} file */
async function prepareFile(file) {
  const editedContent = await removeGeotags(file);
  if (editedContent && !globalThis.crypto?.subtle) {
    throw new TypeError('The file has GPS coordinates, and removing them requires `crypto.subtle`. Use HTTPS.');
  }
  const sha256 = editedContent ? await computeSha256(editedContent) : file.sha256 ?? (await computeSha256(file));
  const content_type = file.type || 'application/octet-stream';
  const metadata = { name: file.name || 'file', content_type, size: file.size, sha256 };
  return { content: editedContent ?? file, metadata };
}

/** @param {Blob} file */
async function computeSha256(file) {
  if (!globalThis.crypto?.subtle) {
    throw new TypeError('`crypto.subtle` is unavailable. Serve the page over HTTPS, or set `sha256` on each file.');
  }
  return encodeHex(new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer())));
}

/** @param {HttpClient} http @param {PresignedRequest} presigned @param {Blob} file @param {PutOptions} options */
async function putObject(http, { url, headers }, file, options) {
  // Content-Length is signed, but it is a forbidden header name that only the platform may set.
  const allowedHeaders = Object.entries(headers).filter(([name]) => name.toLowerCase() !== 'content-length');
  const put = typeof XMLHttpRequest === 'undefined' ? putWithFetch : putWithXhr;
  const request = { url, headers: Object.fromEntries(allowedHeaders) };
  const { status, text } = await put(http, request, file, options).catch(async (error) => {
    // Browsers report a file that was modified or deleted on disk as a network error. Reading it throws the real cause.
    if (isRetryable(error)) await file.slice(0, 1).arrayBuffer?.();
    throw error;
  });
  // 412 means that an earlier attempt stored the object, and the store verified its checksum then.
  if (status < 300 || status === 412) return;
  const isTransient = status === 409 || text.includes('RequestTimeout');
  throw new ChatError(isTransient ? 503 : status, { detail: `The object store returned ${status}.` });
}

/**
 * @param {HttpClient} http
 * @param {PresignedRequest} presigned
 * @param {Blob} file
 * @param {PutOptions} options
 * @returns {Promise<PutResponse>}
 */
function putWithFetch(http, { url, headers }, file, { signal }) {
  return http.scope.withTimeout(IDLE_TIMEOUT_MS + file.size / MIN_BYTES_PER_MS, async (signal) => {
    const response = await http.fetch(url, { method: 'PUT', headers, body: file, signal });
    return { status: response.status, text: await response.text().catch(() => '') };
  }, signal);
}

/**
 * @param {HttpClient} http
 * @param {PresignedRequest} presigned
 * @param {Blob} file
 * @param {PutOptions} options
 * @returns {Promise<PutResponse>}
 */
function putWithXhr(http, { url, headers }, file, { onProgress, signal }) {
  return http.scope.withTimeout(IDLE_TIMEOUT_MS, (signal, restartTimer) => new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open('PUT', url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => {
      restartTimer();
      try {
        onProgress(loaded);
      } catch (error) {
        reject(error);
        request.abort();
      }
    };
    request.onload = () => resolve({ status: request.status, text: request.responseText });
    request.onerror = () => reject(markTransient(createNamedError('NetworkError', 'The object store is unreachable.')));
    signal.addEventListener('abort', () => request.abort());
    request.send(file);
  }), signal);
}
