// The search box and its results. It is hidden unless the API has search.

import { createButton, h, KeyedList, setText } from './dom.js';

/**
 * @typedef {import('../../chat-rounds.js').ChatEvent} ChatEvent
 * @typedef {import('../../chat-rounds.js').SearchResult & { key: string }} ResultItem
 */

const DEBOUNCE_MS = 300;
const MAX_QUERY_LENGTH = 256;

export class SearchPanel {
  input;
  resultsRoot;
  #context;
  #onSelect;
  #rows;
  #status = h('p.empty-list', { role: 'status' });
  #loadMoreButton;
  #query = '';
  /** @type {ResultItem[]} */
  #results = [];
  /** @type {string | null} */
  #nextPage = null;
  /** @type {ChatEvent[]} Events since the query started that can invalidate a result, even one still in flight. */
  #invalidatingEvents = [];
  #statusText = '';
  #requestController = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #debounceTimer;

  /**
   * @param {import('./chat-view.js').ViewContext} context
   * @param {(conversationId: string, seq: number) => void} onSelect
   */
  constructor(context, onSelect) {
    const { strings } = context;
    const list = h('ul.search-results', { 'aria-label': strings.searchResults });
    this.#context = context;
    this.#onSelect = onSelect;
    this.#rows = new KeyedList(list, (/** @type {ResultItem} */ result) => this.#createRow(result));
    this.input = h('input.search-input', {
      type: 'search', dir: 'auto', placeholder: strings.search, 'aria-label': strings.search, autocomplete: 'off',
      maxlength: String(MAX_QUERY_LENGTH),
      // During an IME composition, the input holds phonetic text that is not the query.
      oninput: (event) => event.isComposing || this.#setQuery(),
      oncompositionend: () => this.#setQuery(),
      onkeydown: (event) => event.key === 'Enter' && !event.isComposing && this.#setQuery(),
    });
    this.#loadMoreButton = createButton('load-more', strings.moreConversations, () => this.#loadPage());
    this.resultsRoot = h('div.sidebar-content', {}, list, this.#status, this.#loadMoreButton);
  }

  get isActive() {
    return this.#query !== '';
  }

  render() {
    this.input.hidden = !this.#context.session.hasSearch;
    this.resultsRoot.hidden = !this.isActive;
    this.#rows.render(this.#results.filter(({ event }) => !this.#isInvalidated(event)));
    setText(this.#status, this.#statusText);
    this.#status.classList.toggle('visually-hidden', !this.#statusText);
    this.#loadMoreButton.hidden = this.#nextPage === null;
  }

  /** @param {ChatEvent[]} events */
  handleEvents(events) {
    if (!this.isActive) return;
    this.#invalidatingEvents.push(...events.filter((event) =>
      ['retracted', 'erased', 'assigned'].includes(event.kind) || (event.kind === 'message' && event.replaces)));
    this.render();
  }

  dispose() {
    clearTimeout(this.#debounceTimer);
    this.#requestController.abort();
  }

  /** @param {ChatEvent} result */
  #isInvalidated({ conversation, seq }) {
    return this.#invalidatingEvents.some((event) => {
      if (event.conversation !== conversation) return false;
      if (event.kind === 'assigned') return event.replaces === this.#context.session.user;
      if (event.kind === 'retracted') return event.target === seq;
      return event.kind === 'message' ? event.replaces === seq : event.seq > seq;
    });
  }

  #setQuery() {
    this.dispose();
    this.#query = this.input.value.trim();
    [this.#results, this.#invalidatingEvents, this.#nextPage] = [[], [], null];
    this.#statusText = this.#context.strings.searching;
    if (this.isActive) this.#debounceTimer = setTimeout(() => this.#loadPage(), DEBOUNCE_MS);
    this.#context.session.notifyChange();
  }

  async #loadPage() {
    const { session, strings, formatter } = this.#context;
    this.#requestController.abort();
    const { signal } = (this.#requestController = new AbortController());
    try {
      const page = await session.backgroundClient.search({ query: this.#query, page: this.#nextPage }, { signal });
      if (signal.aborted) return;
      this.#results.push(...page.results.map((result) =>
        ({ ...result, key: `${this.#query} ${result.event.conversation} ${result.event.seq} ${result.event.at}` })));
      this.#nextPage = page.next_page;
      this.#statusText = this.#results.length > 0 ? '' : strings.noResults;
    } catch (error) {
      if (signal.aborted) return;
      this.#statusText = strings.failed(formatter.formatError(Object(error)));
    }
    this.render();
  }

  /** @param {ResultItem} result */
  #createRow({ event, snippet }) {
    const { session, strings, locale, formatter } = this.#context;
    const name = h('span.name');
    const onclick = () => this.#onSelect(event.conversation, event.seq);
    const root = h('li', {}, h('button.conversation-item', { type: 'button', onclick },
      h('span.summary', {},
        name,
        h('span.subtitle', {}, locale.formatDateTime(event.at)),
        h('span.snippet', {}, ...snippet.map(({ text, match }) => (match ? h('mark', {}, text) : text))))));

    const update = () => {
      const sender = 'author' in event && event.author ? event.author : event.from;
      const senderName = sender === session.user ? strings.you : formatter.formatName(sender);
      const recipient = event.kind === 'message' && event.to !== session.user ? event.to : null;
      const noteSuffix = event.kind === 'note' ? ` · ${strings.noteChoice}` : '';
      setText(name, recipient ? strings.sentTo(senderName, formatter.formatName(recipient)) : senderName + noteSuffix);
    };
    return { root, update };
  }
}
