// The root view: the conversation list, the selected conversation, banners, and the live region for screen readers.

import { ConversationView } from './conversation-view.js';
import { showConfirmDialog } from './dialogs.js';
import { h, isTouchDevice, setText } from './dom.js';
import { Formatter } from './formatter.js';
import { createIcon } from './icons.js';
import { ProfileCache } from './profiles.js';
import { Sidebar } from './sidebar.js';

/**
 * @typedef {object} ViewOptions
 * @property {import('../chat-element.js').ChatRoundsElement} host
 * @property {import('../model/session.js').Session} session
 * @property {import('../locales/index.js').Locale} locale
 * @property {(type: string, detail: object) => void} emit
 *
 * @typedef {object} ViewServices
 * @property {import('../locales/en.js').Strings} strings
 * @property {ProfileCache} profiles
 * @property {Formatter} formatter
 * @property {(text: string) => void} setErrorText Sets the error banner. An empty string hides it.
 * @property {(text: string, confirmLabel: string, controls?: HTMLElement[]) => Promise<boolean>} confirm
 * @property {(key: string, action: () => Promise<unknown>) => void} runAction Runs `action` unless one with the same
 *   `key` is in flight, and displays its error.
 *
 * @typedef {ViewOptions & ViewServices} ViewContext Passed to every child view.
 */

/** Refreshes relative times, such as the time until the deadline. */
const RENDER_INTERVAL_MS = 20_000;

export class ChatView {
  /** @type {HTMLElement} */
  root;
  /** @type {ViewContext} */
  #context;
  #sidebar;
  #conversationView;
  #connectionBanner = h('p.connection-banner', { role: 'status', part: 'connection' });
  #errorBanner = h('p.error-banner', { role: 'alert' });
  #emptyStateText = h('p');
  /** The message list is not a live region, or a screen reader would read all of it at each conversation switch. */
  #liveRegion = h('p.visually-hidden', { 'aria-live': 'polite' });
  /** @type {Set<string>} */
  #pendingActionKeys = new Set();
  #listenerController = new AbortController();
  #renderTimer = setInterval(() => this.render(), RENDER_INTERVAL_MS);

  /** @param {ViewOptions} options */
  constructor(options) {
    const { session, locale } = options;
    const profiles = new ProfileCache(() => session.notifyChange());
    this.#context = {
      ...options,
      strings: locale.strings,
      profiles,
      formatter: new Formatter(locale, profiles, session.user),
      setErrorText: (text) => setText(this.#errorBanner, text),
      confirm: (text, confirmLabel, controls) =>
        showConfirmDialog(this.root, { text, confirmLabel, controls, cancelLabel: locale.strings.cancel }),
      runAction: (key, action) => this.#runAction(key, action),
    };
    this.#sidebar = new Sidebar(this.#context, {
      onSelect: (key) => {
        this.#select(key);
        this.#focusConversation();
      },
      onSelectResult: (conversationId, seq) => this.#runAction('select-result', async () => {
        await session.loadAndSelect(conversationId);
        this.#conversationView.messageList.revealEvent(seq);
        this.#focusConversation();
      }),
    });
    this.#conversationView = new ConversationView(this.#context, () => {
      const key = session.selectedKey ?? '';
      this.#select(null);
      this.#sidebar.focusItem(key);
    });
    this.root = h('div.chat-view', { lang: locale.tag, tabindex: '-1' },
      h('div.banners', {}, this.#connectionBanner, this.#errorBanner),
      this.#sidebar.root,
      h('div.empty-state', {}, createIcon('chat'), this.#emptyStateText),
      this.#conversationView.root,
      this.#liveRegion);
    this.root.classList.toggle('single-conversation', session.config.conversation !== undefined);
    const markVisibleAsRead = () => this.#conversationView.messageList.readTracker.markVisibleAsRead();
    this.root.addEventListener('focusin', markVisibleAsRead);
    document.addEventListener('visibilitychange', markVisibleAsRead, { signal: this.#listenerController.signal });
  }

  render() {
    const { host, profiles, session, strings } = this.#context;
    const { selectedKey, connectionState } = session;
    profiles.setProvider(host.people);
    const chats = session.store.getChats();
    const chat = chats.find(({ key, state }) => key === selectedKey || state?.id === selectedKey);
    this.root.classList.toggle('has-selection', Boolean(chat));
    setText(this.#connectionBanner, connectionState === 'connected' ? '' : strings[connectionState]);
    setText(this.#emptyStateText, selectedKey && !chat ? strings.unavailable : strings.noneSelected);
    if (session.config.conversation === undefined) this.#sidebar.render(chats, chat);
    this.#conversationView.render(chat);
  }

  focus() {
    this.#conversationView.focus();
  }

  handleReconnect() {
    this.#conversationView.messageList.handleReconnect();
  }

  dispose() {
    clearInterval(this.#renderTimer);
    this.#listenerController.abort();
    this.#sidebar.dispose();
    this.#conversationView.messageList.dispose();
  }

  /** @param {import('../../chat-rounds.js').ChatEvent[]} events */
  handleEvents(events) {
    this.#sidebar.searchPanel.handleEvents(events);
  }

  /** @param {import('../model/session.js').Announcement} announcement */
  announce({ events = [], sendError }) {
    const { formatter, strings } = this.#context;
    // Skip the events before the last retraction or erasure, whose text it may have removed.
    const startIndex = events.map(({ kind }) => kind === 'retracted' || kind === 'erased').lastIndexOf(true);
    const lines = events.slice(Math.max(startIndex, 0)).map((event) => formatter.formatAnnouncement(event));
    if (sendError) lines.push(strings.notSent(formatter.formatError(sendError)));
    if (lines.some(Boolean) || startIndex >= 0) this.#liveRegion.textContent = lines.filter(Boolean).join('. ');
  }

  /** @param {unknown} error */
  showError(error) {
    const { formatter, strings, setErrorText } = this.#context;
    if (Object(error).name !== 'AbortError') setErrorText(strings.failed(formatter.formatError(Object(error))));
  }

  #focusConversation() {
    // On a touch screen, focusing the input would open the keyboard over the messages. A reader has no input.
    if (isTouchDevice() || this.#context.session.isReadOnly) this.root.focus();
    else this.focus();
  }

  /** @param {string | null} key */
  #select(key) {
    this.#context.setErrorText('');
    this.#context.session.select(key);
  }

  /** @param {string} key @param {() => Promise<unknown>} action */
  #runAction(key, action) {
    if (this.#pendingActionKeys.has(key)) return;
    this.#pendingActionKeys.add(key);
    action().catch((error) => this.showError(error)).finally(() => this.#pendingActionKeys.delete(key));
  }
}
