// The message input with its send mode, and a status line that explains why sending is disabled.
// It has no state of its own: every edit updates the conversation's draft, and `render` displays that draft.

import { isQueued } from '../model/chats.js';
import { AttachmentList } from './attachment-list.js';
import { createButton, h, isTouchDevice, setText } from './dom.js';
import { createIcon } from './icons.js';
import { SendModePicker } from './send-mode-picker.js';

/**
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('../model/drafts.js').Draft} Draft
 */

const MESSAGE_FIELDS_BY_MODE = { answer: {}, question: { free: true, invites_reply: true }, free: { free: true } };

export class Composer {
  root;
  attachmentList;
  #context;
  #onSend;
  #input;
  #inputRow;
  #sendButton;
  #statusText = h('p.status-text', { id: 'status-text', role: 'status' });
  #statusBar;
  #topUpButton;
  #cancelButton;
  #addNoteButton;
  #modePicker;
  /** @type {Chat | undefined} */
  #chat;

  /** @param {import('./chat-view.js').ViewContext} context @param {() => void} onSend */
  constructor(context, onSend) {
    const { strings, emit } = context;
    this.#context = context;
    this.#onSend = onSend;
    this.attachmentList = new AttachmentList(context, (files) => {
      this.focus();
      this.#updateDraft({ files });
    });
    this.#input = h('textarea.message-input', {
      rows: '1', dir: 'auto', 'aria-label': strings.message, 'aria-describedby': 'status-text',
      oninput: () => this.#handleInput(),
      onkeydown: (event) => this.#handleKeyDown(event),
      onpaste: (event) => this.attachmentList.handlePaste(event),
    });
    this.#sendButton = createButton('send icon primary', strings.send, () => this.#submit(), createIcon('send'));
    this.#cancelButton = createButton('small', strings.cancel, () => this.#cancel());
    const setMode = (/** @type {Draft['mode']} */ mode) => this.#updateDraft({ mode });
    this.#modePicker = new SendModePicker(context, setMode);
    this.#addNoteButton = createButton('small', strings.addNote, () => {
      this.focus();
      setMode('note');
    });
    this.#topUpButton = createButton('primary', strings.topUp, () => {
      // Move the focus before the button is hidden.
      this.focus();
      emit('chat-top-up', { conversation: this.#chat?.state?.id, rounds: this.#chat?.state?.rounds });
    });
    this.#statusBar = h('div.status-bar', {},
      this.#statusText, this.#topUpButton, this.#addNoteButton, this.#cancelButton);
    this.#inputRow = h('div.row', {}, this.attachmentList.attachButton, this.#input, this.#sendButton);
    this.root = h('div.composer', { part: 'composer' },
      this.#statusBar, this.#modePicker.root, this.attachmentList.root, this.#inputRow);
  }

  focus() {
    this.#input.focus();
  }

  /** @param {import('../../chat-rounds.js').MessageEvent} message */
  startCorrection({ id, seq, body }) {
    const state = this.#chat?.state;
    const events = state ? this.#context.session.store.getTimeline(state).getEvents() : [];
    // Ids are unique only for each sender. If another message has the same id, only `seq` identifies this one.
    const isAmbiguous = events.some((event) => event.kind === 'message' && event.id === id && event.seq !== seq);
    this.#updateDraft({ correction: { target: isAmbiguous ? { replaces: seq } : { replaces_id: id }, body } });
    this.focus();
  }

  /** @param {Chat} chat */
  render(chat) {
    const { strings, formatter, host, session } = this.#context;
    this.#chat = chat;
    const draft = session.drafts.get(chat);
    const { state } = chat;
    const { body } = draft.correction ?? draft;
    const isNote = draft.mode === 'note' && !draft.correction;
    const isClosed = state?.status === 'closed';
    const { text = '', isLocked = false, needsRounds = false } = this.#getStatus(chat, draft);
    const hasLostFiles = !isLocked && draft.files.length < draft.fileNames.length;
    const lostFilesText = hasLostFiles ? strings.attachAgain(formatter.isolate(draft.fileNames.join(', '))) : '';

    // An unnecessary assignment would move the caret and end an IME composition.
    if (this.#input.value !== body) this.#input.value = body;
    // `readOnly`, unlike `disabled`, keeps the focus in the input and lets a screen reader announce the status.
    this.#input.readOnly = this.#sendButton.disabled = isLocked;
    const placeholder = chat.peer ? strings.messageTo(formatter.formatPeer(chat)) : strings.message;
    this.#input.placeholder = isLocked ? strings.locked : isNote ? strings.noteChoice : placeholder;
    this.#sendButton.ariaLabel = this.#sendButton.title = isNote ? strings.saveNote : strings.send;
    this.root.classList.toggle('writing-note', isNote && !isLocked);
    this.#input.enterKeyHint = isTouchDevice() ? 'enter' : 'send';
    this.#inputRow.hidden = chat.isReadOnly;
    this.attachmentList.render(draft.files, !isLocked && !isNote && Boolean(state));
    setText(this.#statusText, [text, lostFilesText].filter(Boolean).join(' '));
    // A live region must be in the accessibility tree before its text changes, so it is never `hidden`.
    this.#statusBar.classList.toggle('visually-hidden', !text && !hasLostFiles);
    this.#statusBar.dataset.variant = needsRounds || hasLostFiles ? 'warning' : 'muted';
    this.#topUpButton.hidden = !needsRounds || !host.topUp;
    this.#cancelButton.hidden = !draft.correction && !(isClosed && isNote);
    this.#addNoteButton.hidden = !(chat.isResponder && isClosed && isLocked && !state.archived);
    this.#modePicker.root.hidden = !chat.isResponder || isClosed || Boolean(draft.correction);
    if (state && chat.isResponder) this.#modePicker.render(state, draft.mode);
  }

  /**
   * @param {Chat} chat
   * @param {Draft} draft
   * @returns {{ text?: string, isLocked?: boolean, needsRounds?: boolean }}
   */
  #getStatus(chat, draft) {
    const { strings, formatter } = this.#context;
    const { state } = chat;
    if (chat.isReadOnly) return { text: strings.readOnly, isLocked: true };
    if (draft.correction) return { text: strings.correcting };
    if (state?.status === 'closed') {
      if (draft.mode === 'note') return { text: strings.noteHint(formatter.formatPeer(chat)) };
      return { text: strings.closedReason(formatter.formatCloseReason(state.close_reason)), isLocked: true };
    }
    if (chat.isDirect && chat.peer === null) return { isLocked: true };
    if (state?.rounds_left !== 0) {
      return isQueued(chat) && state?.queue_position ? { text: strings.queuePosition(state.queue_position) } : {};
    }
    if (chat.isResponder) return { text: strings.theirSpentReason(formatter.formatPeer(chat)) };
    if (state.reply_invited) return { text: strings.invitedReason(formatter.formatPeer(chat)) };
    return { text: strings.spentReason, isLocked: true, needsRounds: true };
  }

  /** @param {Partial<Draft>} fields */
  #updateDraft(fields) {
    if (!this.#chat) return;
    this.#context.session.drafts.update(this.#chat, fields);
    this.render(this.#chat);
  }

  #handleInput() {
    if (!this.#chat) return;
    const { drafts, client } = this.#context.session;
    const body = this.#input.value;
    const { correction, mode } = drafts.get(this.#chat);
    this.#updateDraft(correction ? { correction: { ...correction, body } } : { body });
    // A typing indicator would reveal a private note to the asker.
    if (body && mode !== 'note' && this.#chat.state?.status === 'open') client.typing(this.#chat.state.id);
  }

  /** @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    // Safari ends an IME composition before this event fires, so only `keyCode` 229 identifies it.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === 'Escape' && !this.#cancelButton.hidden) {
      event.stopPropagation();
      this.#cancel();
    }
    // A touch keyboard has no Shift+Enter, so its Enter inserts a line break.
    const isSendKey = event.ctrlKey || event.metaKey || !(event.shiftKey || isTouchDevice());
    if (event.key !== 'Enter' || !isSendKey) return;
    event.preventDefault();
    this.#submit();
  }

  #submit() {
    if (!this.#chat || this.#input.readOnly) return;
    const { session, setErrorText } = this.#context;
    const { files, mode, correction } = session.drafts.get(this.#chat);
    const body = this.#input.value.trim() ? this.#input.value : '';
    if (!body && (files.length === 0 || (mode === 'note' && !correction))) return;
    if (correction) {
      session.outbox.add(this.#chat, { body, ...correction.target }, files);
      this.#updateDraft({ correction: undefined, files: [] });
    } else if (mode === 'note') {
      session.outbox.addNote(this.#chat, body);
      // The mode stays, so that a second note is not sent to the asker by mistake.
      this.#updateDraft({ body: '' });
    } else {
      session.outbox.add(this.#chat, { body, ...MESSAGE_FIELDS_BY_MODE[mode] }, files);
      this.#updateDraft({ body: '', mode: 'answer', files: [] });
    }
    setErrorText('');
    this.focus();
    this.#onSend();
  }

  /** Ends a correction, or a note in a closed consultation. */
  #cancel() {
    const isCorrecting = this.#chat && this.#context.session.drafts.get(this.#chat).correction;
    this.focus();
    this.#updateDraft(isCorrecting ? { correction: undefined } : { mode: 'answer', body: '' });
  }
}
