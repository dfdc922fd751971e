// The files attached to the draft. They are added with the file picker, by paste or by drag and drop.

import { MAX_FILE_BYTES, MAX_FILES_PER_MESSAGE } from '../../client/uploads.js';
import { createButton, h } from './dom.js';
import { createIcon } from './icons.js';

export class AttachmentList {
  root = h('ul.attachment-list');
  attachButton;
  #context;
  #onChange;
  /** @type {File[]} */
  #files = [];

  /** @param {import('./chat-view.js').ViewContext} context @param {(files: File[]) => void} onChange */
  constructor(context, onChange) {
    const fileInput = h('input', { type: 'file', multiple: '', onchange: () => {
      this.#addFiles(fileInput.files);
      fileInput.value = '';
    } });
    this.#context = context;
    this.#onChange = onChange;
    const openPicker = () => fileInput.click();
    this.attachButton = createButton('attach icon', context.strings.attach, openPicker, createIcon('paperclip'));
  }

  /** @param {File[]} files @param {boolean} isEnabled */
  render(files, isEnabled) {
    const { strings, locale } = this.#context;
    this.attachButton.disabled = !isEnabled;
    if (files === this.#files) return;
    this.#files = files;
    const removeFile = (/** @type {File} */ file) => this.#onChange(files.filter((other) => other !== file));
    this.root.replaceChildren(...files.map((file) => h('li.row', {},
      h('bdi.name', {}, file.name),
      h('span.size', {}, locale.formatFileSize(file.size)),
      createButton('icon', strings.removeFile(file.name), () => removeFile(file), createIcon('close')))));
  }

  /** @param {ClipboardEvent} event */
  handlePaste(event) {
    if (!event.clipboardData) return;
    const { files, types } = event.clipboardData;
    // Office applications also put an image of the copied text on the clipboard. Paste the text in that case.
    if (files.length === 0 || (types.includes('text/html') && types.includes('text/plain'))) return;
    event.preventDefault();
    this.#addFiles(files);
  }

  /** @param {HTMLElement} target */
  addDropTarget(target) {
    for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
      target.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes('Files')) return;
        // Also while attaching is disabled, because the default action navigates to the file.
        event.preventDefault();
        target.classList.toggle('drag-over', type === 'dragover' && !this.attachButton.disabled);
        if (type === 'drop') this.#addFiles(event.dataTransfer.files);
      });
    }
  }

  /** @param {FileList | null} newFiles */
  #addFiles(newFiles) {
    if (this.attachButton.disabled) return;
    const { strings, formatter, setErrorText } = this.#context;
    const files = [...this.#files];
    const errors = new Set();
    for (const file of newFiles ?? []) {
      if (file.size === 0) errors.add(strings.emptyFile(formatter.isolate(file.name)));
      else if (file.size > MAX_FILE_BYTES) errors.add(strings.largeFile(formatter.isolate(file.name)));
      else if (files.length === MAX_FILES_PER_MESSAGE) errors.add(strings.manyFiles);
      else files.push(file);
    }
    setErrorText([...errors].join(' '));
    this.#onChange(files);
  }
}
