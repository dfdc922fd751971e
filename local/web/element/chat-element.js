// The element's public interface: attributes, properties and events.

import { ChatError } from '../chat-rounds.js';
import { isNonJwtText } from '../client/tokens.js';
import { REFLECTED_PROPERTIES, ReflectingElement } from './attributes.js';
import { createLocale } from './locales/index.js';
import { Session } from './model/session.js';
import { getStyleSheet } from './styles/index.js';
import { ChatView } from './view/chat-view.js';
import { h, isTextField } from './view/dom.js';

/**
 * @typedef {import('../chat-rounds.js').MessageEvent | import('../chat-rounds.js').NoticeEvent |
 *   import('../chat-rounds.js').NoteEvent} ContentEvent
 * @typedef {(message: ContentEvent) => Element | null | undefined} MessageRenderer
 */

/** Changing one of these starts a new session. */
const SESSION_ATTRIBUTES = ['url', 'user', 'conversation', 'direct'];

/** Frameworks may assign every property on each render, so assigning an equivalent value must preserve UI state. */
export class ChatRoundsElement extends ReflectingElement {
  static observedAttributes = [...SESSION_ATTRIBUTES, 'lang', 'top-up'];

  #container = h('div.container');
  /** @type {import('../chat-rounds.js').Options['token'] | undefined} */
  #token;
  /** @type {import('./view/profiles.js').ProfileProvider | undefined} */
  #profileProvider;
  /** @type {Partial<import('./locales/en.js').Strings> | undefined} */
  #stringOverrides;
  /** @type {MessageRenderer | undefined} */
  #renderMessage;
  /** @type {Session | undefined} */
  #session;
  /** @type {ChatView | undefined} */
  #view;
  /** @type {string | null} The id in the latest `chat-select` event. */
  #selectedId = null;

  constructor() {
    super();
    const shadowRoot = this.attachShadow({ mode: 'open' });
    shadowRoot.adoptedStyleSheets = [getStyleSheet()];
    shadowRoot.append(this.#container);
    // Outside the shadow root, an event's target is this element. A host page's keyboard shortcuts therefore cannot
    // tell that the user is typing, and would take the keys. Escape and Tab propagate, for dialogs and focus traps.
    for (const type of ['keydown', 'keypress', 'keyup', 'copy', 'cut', 'paste']) {
      shadowRoot.addEventListener(type, (event) => {
        const isNavigationKey = event instanceof KeyboardEvent && ['Escape', 'Tab'].includes(event.key);
        if (isTextField(event.target) && !isNavigationKey) event.stopPropagation();
      });
    }
    // Listeners in the capture phase still receive the keys. They conventionally skip an editable target.
    Object.defineProperty(this, 'isContentEditable', { get: () => isTextField(shadowRoot.activeElement) });
    // A property assigned before the element was upgraded is an own property that shadows the setter.
    for (const name of ['token', 'people', 'words', 'renderMessage', ...REFLECTED_PROPERTIES]) {
      const descriptor = Object.getOwnPropertyDescriptor(this, name);
      if (descriptor && Reflect.deleteProperty(this, name)) Reflect.set(this, name, descriptor.value);
    }
  }

  get token() {
    return this.#token;
  }

  /** A running session restarts only if the token belongs to a different user. */
  set token(token) {
    this.#token = token;
    if (token && this.#session?.isReady) this.#session.checkIdentity();
    else this.#restartSession();
  }

  get people() {
    return this.#profileProvider;
  }

  set people(provider) {
    this.#profileProvider = provider;
    this.#view?.render();
  }

  get words() {
    return this.#stringOverrides;
  }

  set words(overrides) {
    const isUnchanged = serializeStrings(overrides) === serializeStrings(this.#stringOverrides);
    this.#stringOverrides = overrides;
    if (!isUnchanged) this.#rebuildView();
  }

  get renderMessage() {
    return this.#renderMessage;
  }

  set renderMessage(renderMessage) {
    const isFirstRenderer = Boolean(renderMessage && !this.#renderMessage);
    this.#renderMessage = renderMessage;
    if (isFirstRenderer) this.#rebuildView();
  }

  /** The authenticated user's client, for sending custom message types. */
  get client() {
    return this.#session?.client;
  }

  /** The displayed conversation's current state, or null. */
  get selectedConversation() {
    return this.#session?.selectedChat?.state ?? null;
  }

  /**
   * Displays the conversation `id`.
   * @param {string} id
   */
  async select(id) {
    // Lets a session that `#restartSession` has scheduled start first.
    await Promise.resolve();
    await this.#session?.loadAndSelect(id);
  }

  /** Focuses the message input. */
  focus() {
    this.#view?.focus();
  }

  connectedCallback() {
    if (this.#session) this.#view?.handleReconnect();
    else this.#restartSession();
  }

  disconnectedCallback() {
    // A move within the DOM reconnects the element synchronously, and the session continues.
    queueMicrotask(() => this.isConnected || this.#stopSession());
  }

  /** @param {string} name @param {string | null} oldValue @param {string | null} newValue */
  attributeChangedCallback(name, oldValue, newValue) {
    if (oldValue === newValue) return;
    if (SESSION_ATTRIBUTES.includes(name)) this.#restartSession();
    else if (name === 'lang') this.#rebuildView();
    else this.#view?.render();
  }

  /** The start is deferred to a microtask, so that several synchronous changes start one session. */
  #restartSession() {
    this.#stopSession();
    queueMicrotask(() => this.#runSession());
  }

  #stopSession() {
    this.#setView(undefined);
    this.#session?.stop();
    this.#session = undefined;
    this.#emitSelection();
  }

  async #runSession() {
    const [url, user, conversation, direct] = SESSION_ATTRIBUTES.map((name) => this.getAttribute(name) ?? undefined);
    if (this.#session || !this.isConnected || url === undefined || !this.#token) return;
    let session;
    try {
      session = this.#session = new Session({ url, user, conversation, direct, token: () => this.#resolveToken() }, {
        onReady: () => this.#rebuildView(),
        onChange: () => {
          this.#view?.render();
          this.#emitSelection();
        },
        onEvents: (events) => this.#view?.handleEvents(events),
        onAnnouncement: (announcement) => this.#view?.announce(announcement),
        onError: (error) => this.#view?.showError(error),
        onUserChange: () => this.#restartSession(),
        emit: (type, detail) => this.#emit(type, detail),
      });
      this.#showPlaceholder(this.#createLocale().strings.connecting);
      await session.run();
    } catch (error) {
      if (session !== this.#session) return;
      this.#stopSession();
      const isLoginReplaced = error instanceof ChatError && error.code === 'login_replaced';
      const { strings } = this.#createLocale();
      this.#showPlaceholder(isLoginReplaced ? strings.signedInElsewhere : strings.cannotStart(Object(error).message));
      this.#emit('chat-error', { error });
    }
  }

  /** The API accepts only JWTs, so other text from a token function is an error response, which the client retries. */
  async #resolveToken() {
    if (typeof this.#token !== 'function') return String(this.#token);
    const token = await this.#token();
    if (isNonJwtText(token)) throw new Error('`token` returned text that is not a JWT.');
    return token;
  }

  #rebuildView() {
    if (!this.#session?.isReady) return;
    const emit = this.#emit.bind(this);
    const hadFocus = this.shadowRoot?.activeElement;
    this.#setView(new ChatView({ host: this, session: this.#session, locale: this.#createLocale(), emit }));
    this.#view?.render();
    if (hadFocus) this.focus();
  }

  /** @param {ChatView | undefined} view */
  #setView(view) {
    this.#view?.dispose();
    this.#view = view;
    this.#container.replaceChildren(...(view ? [view.root] : []));
  }

  /** @param {string} text */
  #showPlaceholder(text) {
    this.#container.replaceChildren(h('p.placeholder', { role: 'status' }, h('span', {}, text)));
  }

  #createLocale() {
    return createLocale(this.closest('[lang]')?.getAttribute('lang') || navigator.language, this.#stringOverrides);
  }

  #emitSelection() {
    const state = this.selectedConversation;
    const conversation = state?.id ?? null;
    if (conversation === this.#selectedId) return;
    this.#selectedId = conversation;
    this.#emit('chat-select', { conversation, state });
  }

  /** @param {string} type @param {object} detail */
  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  }
}

/**
 * Serializes functions by their source, so that two evaluations of the same object literal compare equal.
 * @param {object | undefined} strings
 */
function serializeStrings(strings) {
  return JSON.stringify(strings, (_, value) => (typeof value === 'function' ? String(value) : value));
}
