// A message's file, rendered as a thumbnail or a download button. Presigned URLs expire quickly, so each use
// requests a new one.

import { showImageViewer } from './dialogs.js';
import { createButton, h } from './dom.js';
import { createIcon } from './icons.js';

/**
 * @typedef {import('../../chat-rounds.js').Attachment} Attachment
 * @typedef {import('./chat-view.js').ViewContext} ViewContext
 */

const IMAGE_TYPES = ['image/avif', 'image/gif', 'image/jpeg', 'image/png', 'image/webp'];

/** @param {ViewContext} context @param {string} conversationId @param {Attachment} file */
export function createAttachment(context, conversationId, file) {
  const fetchUrl = async () => (await context.session.client.fileAddress(conversationId, file.file)).url;
  const create = IMAGE_TYPES.includes(file.content_type) ? createThumbnail : createDownloadButton;
  return create(context, file, fetchUrl);
}

/** @param {ViewContext} context @param {Attachment} file @param {() => Promise<string>} fetchUrl */
function createDownloadButton({ strings, locale, runAction }, { file, name, size, content_type }, fetchUrl) {
  // Images are served inline, so opening one in this tab would navigate away from the app.
  const target = content_type.startsWith('image/') ? '_blank' : '_self';
  const download = async () => h('a', { href: await fetchUrl(), download: name, target, rel: 'noreferrer' }).click();
  const sizeText = locale.formatFileSize(size);
  const content = h('span.row', {}, createIcon('file'), h('bdi.name', {}, name), ' ', h('span.size', {}, sizeText));
  // Voice control matches on visible text, so the accessible name must contain all of it.
  const label = `${strings.download(name)} ${sizeText}`;
  return createButton('file', label, () => runAction(`download ${file}`, download), content);
}

/** @param {ViewContext} context @param {Attachment} file @param {() => Promise<string>} fetchUrl */
function createThumbnail(context, file, fetchUrl) {
  const fallBackToDownload = () => root.replaceWith(createDownloadButton(context, file, fetchUrl));
  const image = h('img', { alt: '', referrerpolicy: 'no-referrer', onerror: fallBackToDownload });
  const onClick = () => context.runAction(`open ${file.file}`,
    async () => showImageViewer(root, { src: await fetchUrl(), name: file.name }, context.strings));
  /** @type {HTMLElement} */
  const root = h('div.image', {}, createButton('thumbnail', file.name, onClick, image));
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    fetchUrl().then((url) => (image.src = url), fallBackToDownload);
  });
  observer.observe(root);
  return root;
}
