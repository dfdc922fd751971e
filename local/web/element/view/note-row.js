// A private note. The asker's copy of the event has no content, and has no row.

import { createButton, h, setText } from './dom.js';
import { createIcon } from './icons.js';
import { createMessageContent } from './message-content.js';

/**
 * @param {import('./chat-view.js').ViewContext} context
 * @param {import('../../chat-rounds.js').NoteEvent} note
 * @param {import('./list-items.js').RowActions} actions
 */
export function createNoteRow(context, note, { focusList }) {
  const { session, strings, locale, formatter, confirm, runAction } = context;
  const { conversation, seq } = note;
  const { nodes, dispose } = createMessageContent(context, note);
  const author = h('bdi.name');
  const retractButton = createButton('link', strings.retract, async () => {
    if (!(await confirm(strings.confirmRetractNote, strings.retract))) return;
    focusList();
    runAction(`retract ${conversation} ${seq}`,
      () => session.client.retract(conversation, { message_id: String(note.id) }));
  });
  const root = h('div.note', { part: 'note', 'data-seq': String(seq) },
    createNoteLabel(strings),
    ...nodes,
    h('p.metadata', {}, author, ' ', h('span.time', {}, locale.formatTime(note.at)), retractButton));

  const update = (/** @type {{ chat: import('../model/chats.js').Chat }} */ { chat }) => {
    setText(author, formatter.formatName(note.author ?? note.from));
    retractButton.hidden = note.from !== session.user || note.retracted || chat.isReadOnly ||
      Boolean(chat.state?.archived);
  };
  return { root, update, dispose };
}

/** @param {import('../locales/en.js').Strings} strings */
export function createNoteLabel(strings) {
  return h('p.row.note-label', {}, createIcon('lock'), h('span', {}, strings.noteChoice));
}
