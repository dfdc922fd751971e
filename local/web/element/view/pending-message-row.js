// A message in the outbox: being sent, or failed.

import { createButton, h, setText } from './dom.js';
import { createIcon } from './icons.js';
import { createNoteLabel } from './note-row.js';

/**
 * @param {import('./chat-view.js').ViewContext} context
 * @param {import('../model/outbox.js').PendingMessage} message
 * @param {import('./list-items.js').RowActions} actions
 */
export function createPendingMessageRow({ session, strings, formatter }, message, { focusList }) {
  const { outbox, user } = session;
  /** @param {string} label @param {'retry' | 'remove'} method */
  const createActionButton = (label, method) => createButton('small', label, () => {
    focusList();
    outbox[method](message);
  });
  const retryButton = createActionButton(strings.retry, 'retry');
  const discardButton = createActionButton(strings.discard, 'remove');
  const cancelButton = createActionButton(strings.cancel, 'remove');
  const progressBar = h('progress', { 'aria-label': strings.uploading });
  const status = h('span.delivery-status');
  const { body } = message.content;
  const content = [
    ...message.fileNames.map((name) =>
      h('p.file', {}, h('span.row', {}, createIcon('file'), h('bdi.name', {}, name)))),
    ...(body ? [h('p.body', { part: 'bubble' }, body)] : []),
    h('p.metadata', {}, progressBar, status, cancelButton),
    h('p.row', {}, retryButton, discardButton),
  ];
  const root = message.isNote ?
    h('div.note', { part: 'note' }, createNoteLabel(strings), ...content) :
    h('div.message.own.group-start', { tabindex: '-1' },
      h('div.message-column', {}, h('span.visually-hidden', {}, formatter.formatSenderPrefix(user)), ...content));

  const update = () => {
    const error = message.refusal;
    const progress = outbox.getUpload(message)?.progress ?? 1;
    setText(status, error ? strings.notSent(formatter.formatError(error)) : strings.sending);
    root.dataset.status = error ? 'failed' : 'sending';
    progressBar.value = progress;
    // Once the uploads complete, the message is sent and cannot be cancelled.
    progressBar.hidden = cancelButton.hidden = Boolean(error) || progress >= 1;
    discardButton.hidden = !error;
    retryButton.hidden = !error || error.code === 'files_lost';
  };
  return { root, update };
}
