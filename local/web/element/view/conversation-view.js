// The selected conversation: its header, message list and composer.

import { Composer } from './composer.js';
import { ConversationHeader } from './conversation-header.js';
import { h } from './dom.js';
import { MessageList } from './message-list.js';

export class ConversationView {
  root;
  /** @type {MessageList} */
  messageList;
  #header;
  #composer;

  /** @param {import('./chat-view.js').ViewContext} context @param {() => void} onBack */
  constructor(context, onBack) {
    this.#composer = new Composer(context, () => this.messageList.scrollToBottom());
    this.#header = new ConversationHeader(context, { onBack, focusComposer: () => this.focus() });
    this.messageList = new MessageList(context, (message) => this.#composer.startCorrection(message));
    this.root = h('div.conversation-view', { 'data-drop-label': context.strings.drop },
      this.#header.root, this.messageList.root, this.#composer.root);
    this.#composer.attachmentList.addDropTarget(this.root);
  }

  /** @param {import('../model/chats.js').Chat | undefined} chat */
  render(chat) {
    if (chat) {
      this.#header.render(chat);
      this.#composer.render(chat);
    }
    this.messageList.render(chat);
  }

  focus() {
    this.#composer.focus();
  }
}
