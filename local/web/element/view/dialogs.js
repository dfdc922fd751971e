// Modal dialogs. They use <dialog>, because a sandboxed iframe ignores `window.confirm`.

import { createButton, h } from './dom.js';
import { createIcon } from './icons.js';

/** An image whose height exceeds its width by more than this factor scrolls instead of shrinking to fit. */
const MAX_FITTED_ASPECT_RATIO = 2.5;

/**
 * Resolves to true if the user confirms. Cancel has the initial focus, because the actions are irreversible.
 * @param {HTMLElement} parent
 * @param {{ text: string, confirmLabel: string, cancelLabel: string, controls?: HTMLElement[] }} options
 * @returns {Promise<boolean>}
 */
export function showConfirmDialog(parent, { text, confirmLabel, cancelLabel, controls = [] }) {
  return new Promise((resolve) => {
    const close = (/** @type {boolean} */ isConfirmed) => {
      dialog.close();
      resolve(isConfirmed);
    };
    const cancelButton = createButton('', cancelLabel, () => close(false));
    const dialog = h('dialog.confirm-dialog', { role: 'alertdialog', 'aria-label': text, onclose: () => close(false) },
      h('p', {}, text),
      ...controls,
      h('div.row', {}, cancelButton, createButton('primary', confirmLabel, () => close(true))));
    cancelButton.autofocus = true;
    showModal(parent, dialog);
  });
}

/**
 * @param {HTMLElement} parent An element of the message, so that retracting the message removes the dialog.
 * @param {{ src: string, name: string }} file
 * @param {import('../locales/en.js').Strings} strings
 */
export function showImageViewer(parent, { src, name }, strings) {
  if (!parent.isConnected) return;
  const toggleZoom = () => {
    const getCenter = () => [
      (scrollArea.scrollLeft + scrollArea.clientWidth / 2) / scrollArea.scrollWidth,
      (scrollArea.scrollTop + scrollArea.clientHeight / 2) / scrollArea.scrollHeight,
    ];
    const [x, y] = getCenter();
    zoomButton.setAttribute('aria-pressed', String(image.classList.toggle('zoomed')));
    const { scrollWidth, scrollHeight, clientWidth, clientHeight } = scrollArea;
    scrollArea.scrollTo(x * scrollWidth - clientWidth / 2, y * scrollHeight - clientHeight / 2);
  };
  /** @type {HTMLImageElement} */
  const image = h('img', {
    alt: name, referrerpolicy: 'no-referrer', src, onclick: toggleZoom,
    onload: () => image.classList.toggle('tall', image.naturalHeight > image.naturalWidth * MAX_FITTED_ASPECT_RATIO),
  });
  const zoomButton = createButton('icon', strings.zoomImage, toggleZoom, createIcon('zoom'));
  /** @type {HTMLElement} */
  const scrollArea = h('div.image-area', {
    tabindex: '0', role: 'group', 'aria-label': name, onclick: ({ target }) => target === scrollArea && dialog.close(),
  }, image);
  const closeButton = createButton('icon', strings.closeImage, () => dialog.close(), createIcon('close'));
  /** @type {HTMLDialogElement} */
  const dialog = h('dialog.image-viewer', { 'aria-label': name },
    scrollArea, h('div.row.toolbar', {}, zoomButton, closeButton));
  zoomButton.setAttribute('aria-pressed', 'false');
  scrollArea.autofocus = true;
  showModal(parent, dialog);
}

/** @param {HTMLElement} parent @param {HTMLDialogElement} dialog */
function showModal(parent, dialog) {
  dialog.addEventListener('close', () => dialog.remove());
  parent.append(dialog);
  dialog.showModal();
}
