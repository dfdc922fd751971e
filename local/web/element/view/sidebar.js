// The sidebar: search, queues, tabs and the selected tab's conversations. An asker has one list and no tabs.

import { needsReply } from '../model/chats.js';
import { ConversationList } from './conversation-list.js';
import { h, setText } from './dom.js';
import { QueuePanel } from './queue-panel.js';
import { SearchPanel } from './search-panel.js';

/**
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('../model/lists.js').ListName} ListName
 */

export class Sidebar {
  root;
  searchPanel;
  #list;
  #context;
  #queuePanel;
  #tabList;
  #tabs;
  /** Once true it stays true, so that a reassignment does not remove the tabs. */
  #hasTabs = false;

  /**
   * @param {import('./chat-view.js').ViewContext} context
   * @param {{ onSelect: (key: string) => void,
   *   onSelectResult: (conversationId: string, seq: number) => void }} callbacks
   */
  constructor(context, { onSelect, onSelectResult }) {
    const { strings, session } = context;
    this.#context = context;
    this.#list = new ConversationList(context, onSelect);
    this.searchPanel = new SearchPanel(context, onSelectResult);
    this.#queuePanel = new QueuePanel(context);
    const labels = { needsReply: strings.needsReplyTab, open: strings.openTab, closed: strings.closedTab };
    // The API has no list of a tenant's closed consultations.
    const names = /** @type {const} */ (['needsReply', 'open', 'closed']).slice(0, session.isReadOnly ? 2 : 3);
    this.#tabs = names.map((name) => {
      const count = h('span.tab-count');
      const onclick = () => session.selectList(name);
      const button = h('button.tab', { type: 'button', role: 'tab', onclick }, h('span', {}, labels[name]), ' ', count);
      return { name, button, count };
    });
    this.#tabList = h('div.tabs', {
      role: 'tablist', 'aria-label': strings.conversations, onkeydown: (event) => this.#handleArrowKey(event),
    }, ...this.#tabs.map(({ button }) => button));
    this.root = h('nav.sidebar', { 'aria-label': strings.conversations },
      h('slot', { name: 'list-header' }),
      this.searchPanel.input, this.searchPanel.resultsRoot, this.#queuePanel.root, this.#tabList, this.#list.root);
  }

  /** @param {Chat[]} chats @param {Chat | undefined} selectedChat */
  render(chats, selectedChat) {
    const { store, queueMonitor, selectedList } = this.#context.session;
    this.#hasTabs ||= queueMonitor.hasAccess || chats.some((chat) => chat.isResponder);
    const isSearching = this.searchPanel.isActive;
    this.#tabList.hidden = !this.#hasTabs || isSearching;
    this.#queuePanel.root.hidden = queueMonitor.queues.length === 0 || isSearching;
    this.#list.root.hidden = isSearching;
    this.searchPanel.render();
    const focusableTab = this.#tabs.find(({ name }) => name === selectedList) ?? this.#tabs[0];
    for (const { name, button, count } of this.#hasTabs ? this.#tabs : []) {
      const tabChats = chats.filter(store.getListDefinition(name).includes);
      // A reader's lists are paged. An incomplete count of those that need a reply is a useful lower bound.
      const countText = `${tabChats.length}${store.hasNextPage(name) ? '+' : ''}`;
      const hasCount = name === 'needsReply' || (name === 'open' && !store.hasNextPage(name));
      setText(count, hasCount && tabChats.length > 0 ? countText : '');
      button.setAttribute('aria-selected', String(name === selectedList));
      button.tabIndex = name === focusableTab.name ? 0 : -1;
      const hasUnread = tabChats.some((chat) => chat.unreadCount > 0 && (name === 'needsReply' || !needsReply(chat)));
      button.classList.toggle('has-unread', hasUnread && name !== selectedList);
    }
    this.#queuePanel.render();
    this.#list.render(this.#hasTabs ? selectedList : 'all', chats, selectedChat);
  }

  /** @param {string} key */
  focusItem(key) {
    // Focusing the search box would open a touch keyboard over the results.
    if (this.searchPanel.isActive) this.searchPanel.resultsRoot.querySelector('button')?.focus({ preventScroll: true });
    else this.#list.focusItem(key);
  }

  dispose() {
    this.#list.dispose();
    this.searchPanel.dispose();
  }

  /** @param {KeyboardEvent} event */
  #handleArrowKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const index = this.#tabs.findIndex(({ button }) => button === event.target);
    const nextTab = this.#tabs.at((index + (this.root.matches(':dir(rtl)') ? -step : step)) % this.#tabs.length);
    nextTab?.button.focus();
    nextTab?.button.click();
  }
}
