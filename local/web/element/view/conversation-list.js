// One list of conversations. Scrolling to its end displays more rows, and loads the next page if necessary.

import { needsReply } from '../model/chats.js';
import { Avatar } from './avatar.js';
import { createButton, h, KeyedList, setText } from './dom.js';

/**
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('../model/lists.js').ListName} ListName
 */

/** Rows are rendered in batches, so that the cost of an update does not grow with the number of conversations. */
const ROW_BATCH_SIZE = 50;

export class ConversationList {
  root;
  #context;
  #onSelect;
  #rows;
  #emptyText = h('p.empty-list');
  #loadMoreButton;
  #observer = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && this.#showMore(true));
  /** @type {ListName} */
  #name = 'all';
  #rowLimit = ROW_BATCH_SIZE;
  #chatCount = 0;
  /** @type {Chat | undefined} */
  #selectedChat;

  /** @param {import('./chat-view.js').ViewContext} context @param {(key: string) => void} onSelect */
  constructor(context, onSelect) {
    const list = h('ul.conversation-items');
    this.#context = context;
    this.#onSelect = onSelect;
    this.#rows = new KeyedList(list, (/** @type {Chat} */ chat) => this.#createRow(chat));
    this.#loadMoreButton = createButton('load-more', context.strings.moreConversations, () => this.#showMore(false));
    this.root = h('div.sidebar-content', {}, list, this.#emptyText, this.#loadMoreButton);
    this.#recheckEnd();
  }

  /** @param {ListName} name @param {Chat[]} allChats @param {Chat | undefined} selectedChat */
  render(name, allChats, selectedChat) {
    const { session: { store }, strings } = this.#context;
    if (name !== this.#name) {
      this.#name = name;
      this.#rowLimit = ROW_BATCH_SIZE;
      this.root.scrollTop = 0;
      if (!store.hasFirstPage(name)) this.#loadPage(true);
      this.#recheckEnd();
    }
    const { includes, compare } = store.getListDefinition(name);
    const chats = allChats.filter(includes).sort(compare);
    // A conversation that the user has just answered keeps a row until they select another.
    if (name === 'needsReply' && selectedChat && !includes(selectedChat)) chats.unshift(selectedChat);
    this.#selectedChat = selectedChat;
    this.#chatCount = chats.length;
    this.#rows.render(chats.slice(0, this.#rowLimit));
    setText(this.#emptyText, name === 'needsReply' ? strings.nothingNeedsReply : strings.noConversations);
    this.#loadMoreButton.hidden = chats.length <= this.#rowLimit && !store.hasNextPage(name);
    this.#emptyText.hidden = chats.length > 0 || !this.#loadMoreButton.hidden;
  }

  /** @param {string} key */
  focusItem(key) {
    const buttons = [...this.root.querySelectorAll('button')];
    (buttons.find((button) => button.dataset.key === key) ?? buttons[0]).focus();
  }

  dispose() {
    this.#observer.disconnect();
  }

  /** @param {boolean} isAutomatic */
  #showMore(isAutomatic) {
    if (this.#chatCount >= this.#rowLimit) this.#rowLimit += ROW_BATCH_SIZE;
    this.#context.session.notifyChange();
    // Also if enough chats are cached: those from other lists and from events can have gaps between them.
    this.#loadPage(isAutomatic);
  }

  /** @param {boolean} isAutomatic An automatic load fails silently, and leaves the button for a retry. */
  #loadPage(isAutomatic) {
    const { session, runAction } = this.#context;
    const name = this.#name;
    runAction(`load-more ${name}`, async () => {
      try {
        await session.store.loadNextPage(name);
        // A page can be short or empty, so the end of the list may still be visible.
        this.#recheckEnd();
      } catch (error) {
        if (!isAutomatic) throw error;
      }
    });
  }

  /** A new observation always reports the current intersection. */
  #recheckEnd() {
    this.#observer.disconnect();
    this.#observer.observe(this.#loadMoreButton);
  }

  /** @param {Chat} chat */
  #createRow({ key }) {
    const { strings, locale, formatter, profiles, session } = this.#context;
    const avatar = new Avatar();
    const [name, time, subtitle] = [h('bdi.name'), h('span.time'), h('span.subtitle.topic')];
    const [preview, deadline] = [h('span.preview', { dir: 'auto' }), h('span.time')];
    const [turnBadge, unreadBadge] = [h('span.turn-badge'), h('span.unread-badge')];
    const onclick = () => this.#onSelect(key);
    const button = h('button.conversation-item', { type: 'button', 'data-key': key, onclick },
      avatar.root,
      h('span.summary', {},
        h('span.row', {}, name, ' ', time),
        h('span.row.wrapping', {}, subtitle, ' ', deadline),
        h('span.row', {}, preview, ' ', unreadBadge),
        h('span.row.badges', {}, turnBadge)));

    const update = (/** @type {Chat} */ chat) => {
      const { state } = chat;
      const lastMessage = state?.last_message;
      const isWaiting = state && !chat.isDirect && needsReply(chat);
      const { text, variant } = isWaiting ?
        { text: strings.waitingFor(formatter.formatTimeSince(state.waiting_since)), variant: 'active' } :
        formatter.getTurnBadge(chat);
      const prefix = lastMessage?.from === session.user ? formatter.formatSenderPrefix(session.user) : '';
      avatar.render(chat.peer === null ? undefined : profiles.get(chat.peer));
      setText(name, formatter.formatPeer(chat));
      setText(time, lastMessage ? locale.formatTimeOrDate(lastMessage.at) : '');
      setText(subtitle, formatter.formatSubtitle(chat));
      setText(preview, lastMessage ? prefix + formatter.formatPreview(lastMessage) : strings.noMessages);
      setText(turnBadge, text);
      setText(unreadBadge, chat.unreadCount ? strings.unread(chat.unreadCount) : '');
      setText(deadline, isWaiting ? formatter.formatDeadline(state) : '');
      turnBadge.dataset.variant = variant;
      button.setAttribute('aria-current', String(chat === this.#selectedChat));
    };
    return { root: h('li', {}, button), update };
  }
}
