// The scrolling list of a conversation's messages. It opens at the first unread message, or otherwise at the bottom.

import { createButton, h, KeyedList, setText } from './dom.js';
import { createIcon } from './icons.js';
import { buildListItems, createRow } from './list-items.js';
import { ReadTracker } from './read-tracker.js';
import { ScrollController } from './scroll-controller.js';

/**
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('./scroll-controller.js').ScrollPosition} ScrollPosition
 */

/** Within this distance of the top, the previous page of history is loaded. */
const PREFETCH_THRESHOLD_PX = 240;
/** The space above a search result's message, which shows the end of the previous one. */
const REVEAL_OFFSET_PX = 80;

export class MessageList {
  root;
  readTracker;
  #context;
  #scrollArea;
  #scrollController;
  #itemContainer = h('div.items');
  #rows;
  #loadEarlierButton;
  #jumpToLatestButton;
  #typingIndicator = h('p.typing-indicator');
  #resizeObserver = new ResizeObserver(() => this.#restoreScroll());
  /** @type {Chat | undefined} */
  #chat;
  /** @type {import('../model/timeline.js').Timeline | undefined} */
  #timeline;
  /** @type {ScrollPosition | undefined} Set while the events that this position needs are loading. */
  #initialPosition;
  /** The read mark at the time when the conversation was opened. The "New messages" separator follows it. */
  #initialReadSeq = Infinity;
  /** @type {HTMLElement[]} */
  #unreadRows = [];
  /** The `seq` of the selected search result, or 0. */
  #highlightedSeq = 0;

  /**
   * @param {import('./chat-view.js').ViewContext} context
   * @param {import('./list-items.js').RowActions['startCorrection']} startCorrection
   */
  constructor(context, startCorrection) {
    const { strings } = context;
    const focusList = () => this.#scrollArea.focus({ preventScroll: true });
    this.#context = context;
    this.readTracker = new ReadTracker(context);
    this.#rows = new KeyedList(this.#itemContainer, (/** @type {import('./list-items.js').ListItem} */ item) =>
      createRow(context, item, { startCorrection, focusList }));
    this.#loadEarlierButton = createButton('load-earlier', strings.earlier, () => this.#loadEarlierPage());
    this.#jumpToLatestButton = createButton('jump-to-latest icon', strings.latest, () => {
      focusList();
      this.scrollToBottom();
    }, createIcon('chevronDown'));
    this.#scrollArea = h('div.scroll-area', {
      role: 'log', 'aria-live': 'off', 'aria-label': strings.messages, tabindex: '0',
      onscroll: () => this.#handleScroll(),
      onkeydown: (event) => this.#handleArrowKey(event),
    }, this.#loadEarlierButton, this.#itemContainer, this.#typingIndicator);
    this.#scrollController = new ScrollController(this.#scrollArea);
    this.root = h('div.message-list', {}, this.#scrollArea, this.#jumpToLatestButton);
    for (const element of [this.#scrollArea, this.#itemContainer]) this.#resizeObserver.observe(element);
  }

  /** @param {Chat | undefined} chat */
  render(chat) {
    const { session, strings, formatter } = this.#context;
    const timeline = chat?.state && session.store.getTimeline(chat.state);
    this.#scrollController.capture();
    if (timeline !== this.#timeline) this.#open(chat, timeline);
    this.#chat = chat;
    const events = timeline?.getEvents() ?? [];
    this.#loadEarlierButton.hidden = !timeline?.hasEarlierEvents;
    this.#rows.render(chat ? buildListItems(this.#context, chat, events, this.#initialReadSeq) : []);
    const isTyping = chat?.state && session.isPeerTyping(chat.state.id);
    setText(this.#typingIndicator, isTyping ? strings.typing(formatter.formatPeer(chat)) : '');
    this.#itemContainer.querySelector('.highlighted')?.classList.remove('highlighted');
    this.#itemContainer.querySelector(`[data-seq="${this.#highlightedSeq}"]`)?.classList.add('highlighted');
    this.#unreadRows = [.../** @type {NodeListOf<HTMLElement>} */ (this.#itemContainer.querySelectorAll('.unread'))];
    this.#restoreScroll();
    this.readTracker.observeRows(this.#initialPosition ? [] : this.#unreadRows);
  }

  /** @param {number} seq */
  revealEvent(seq) {
    this.#highlightedSeq = seq;
    this.#moveTo({ isPinned: false, anchorSeq: seq, anchorOffset: REVEAL_OFFSET_PX });
    this.render(this.#chat);
  }

  scrollToBottom() {
    this.#scrollController.scrollToBottom();
    this.#jumpToLatestButton.hidden = true;
  }

  /** Moving an element in the DOM resets its `scrollTop`. */
  handleReconnect() {
    this.#scrollController.setPosition(this.#scrollController.position);
    this.#restoreScroll();
  }

  dispose() {
    this.#savePosition();
    this.#resizeObserver.disconnect();
    this.readTracker.reset('');
    this.#rows.render([]);
    this.#timeline = this.#initialPosition = undefined;
  }

  /** @param {Chat | undefined} chat @param {import('../model/timeline.js').Timeline | undefined} timeline */
  #open(chat, timeline) {
    const { session } = this.#context;
    if (this.#chat) this.#savePosition();
    // The saved position applies if the same conversation is displayed again after a reset or in a new view.
    const saved = session.storage.get('scroll-position');
    const position = saved && saved.chatKey === chat?.key && !saved.isPinned ? saved : { isPinned: true };
    this.#timeline = timeline;
    this.#highlightedSeq = 0;
    this.#initialReadSeq = chat?.unreadCount ? chat.readSeq : Infinity;
    this.readTracker.reset(chat?.state?.id ?? '');
    this.#moveTo(position);
  }

  /**
   * Loads the events back to the anchor of `position` and to the first unread message, then scrolls there.
   * @param {ScrollPosition} position
   */
  #moveTo(position) {
    const { session } = this.#context;
    const firstSeq = Math.min(position.anchorSeq ?? Infinity, this.#initialReadSeq + 1);
    this.#scrollController.setPosition(position);
    this.#initialPosition = undefined;
    if (!this.#timeline || this.#timeline.isLoadedBackTo(firstSeq)) return;
    this.#initialPosition = position;
    this.#timeline.loadBackTo(firstSeq).catch(session.callbacks.onError).then(() => {
      if (this.#initialPosition !== position) return;
      this.#initialPosition = undefined;
      this.#scrollController.setPosition(position);
      session.notifyChange();
    });
  }

  #savePosition() {
    const position = { ...(this.#initialPosition ?? this.#scrollController.position), chatKey: this.#chat?.key };
    this.#context.session.storage.setTransient('scroll-position', position);
  }

  #restoreScroll() {
    if (this.#initialPosition) this.#scrollController.setPosition(this.#initialPosition);
    const unseenRows = this.#unreadRows.filter((row) => Number(row.dataset.seq) > this.readTracker.seenSeq);
    this.#scrollController.restore(unseenRows);
    this.#jumpToLatestButton.hidden = this.#scrollController.position.isPinned;
  }

  #handleScroll() {
    this.#scrollController.capture();
    const { isPinned } = this.#scrollController.position;
    this.#jumpToLatestButton.hidden = isPinned;
    if (!isPinned && this.#scrollArea.scrollTop < PREFETCH_THRESHOLD_PX) this.#loadEarlierPage();
  }

  #loadEarlierPage() {
    const timeline = this.#timeline;
    if (!timeline?.hasEarlierEvents) return;
    this.#context.runAction(`load-earlier ${this.#chat?.key}`, () => timeline.loadEarlierPage());
  }

  /**
   * The arrow keys move the focus between messages, so that only the focused message's buttons are tab stops.
   * @param {KeyboardEvent} event
   */
  #handleArrowKey(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const rows = /** @type {HTMLElement[]} */ ([...this.#itemContainer.querySelectorAll('.message')]);
    const index = rows.findIndex((row) => row === event.target);
    if (!step || (index < 0 && event.target !== this.#scrollArea)) return;
    const bottom = this.#scrollArea.scrollTop + this.#scrollArea.clientHeight;
    const nextRow = index < 0 ? rows.filter((row) => row.offsetTop < bottom).pop() : rows[index + step];
    if (!nextRow) return;
    event.preventDefault();
    nextRow.focus();
  }
}
