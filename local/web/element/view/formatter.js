// Formats conversation states and events as localized text.

import { getWaitingRole, isQueued } from '../model/chats.js';

/**
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('../../chat-rounds.js').ChatEvent} ChatEvent
 */

const MAX_PREVIEW_LENGTH = 120;
/** The right-to-left blocks of Unicode, and the right-to-left control characters. */
const RTL_PATTERN =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\u200f\u202b\u202e]/u;

export class Formatter {
  #locale;
  #strings;
  #profiles;
  #currentUser;

  /**
   * @param {import('../locales/index.js').Locale} locale
   * @param {import('./profiles.js').ProfileCache} profiles
   * @param {string} currentUser
   */
  constructor(locale, profiles, currentUser) {
    this.#locale = locale;
    this.#strings = locale.strings;
    this.#profiles = profiles;
    this.#currentUser = currentUser;
  }

  /**
   * Wraps user-supplied text in a Unicode bidi isolate if it could reorder the UI string around it.
   * @param {string} text
   */
  isolate(text) {
    return RTL_PATTERN.test(text + this.#strings.send) ? `\u2068${text}\u2069` : text;
  }

  /** @param {string | null} user Null if the user was erased. */
  formatName(user) {
    return user === null ? this.#strings.erasedPerson : this.isolate(this.#profiles.get(user).name);
  }

  /** @param {string | null} user */
  formatSenderPrefix(user) {
    return this.#strings.speaker(user === this.#currentUser ? this.#strings.you : this.formatName(user));
  }

  /** @param {Chat} chat */
  formatPeer(chat) {
    const isUnassigned = !chat.isDirect && !chat.isReadOnly && chat.state?.responder === null;
    return isUnassigned ? this.#strings.nobodyYet : this.formatName(chat.peer);
  }

  /** @param {Chat} chat */
  formatSubtitle({ isDirect, state }) {
    return isDirect || !state ? this.#strings.direct : this.#strings.subtitle(state);
  }

  /**
   * Returns the text and the CSS variant of the badge that shows whose turn it is.
   * @param {Chat} chat
   */
  getTurnBadge(chat) {
    const { isDirect, state } = chat;
    if (isDirect || !state) return { text: '', variant: '' };
    if (state.status !== 'open') return { text: this.#strings.closed, variant: 'muted' };
    if (isQueued(chat)) return { text: this.#strings.queued, variant: 'muted' };
    const role = getWaitingRole(state);
    const isOutOfRounds = state.rounds_left === 0 && role === 'asker' && !state.reply_invited;
    if (isOutOfRounds) return { text: this.#strings.spent, variant: 'warning' };
    const isOwnTurn = state[role] === this.#currentUser && !chat.isReadOnly;
    if (isOwnTurn) return { text: this.#strings.yourTurn, variant: 'active' };
    return { text: this.#strings.theirTurn(this.formatName(state[role])), variant: chat.isReadOnly ? 'muted' : 'peer' };
  }

  /** @param {string} timestamp */
  formatTimeSince(timestamp) {
    return this.#locale.formatDuration((Date.now() - Date.parse(timestamp)) / 1000);
  }

  /** @param {import('../../chat-rounds.js').State} state */
  formatDeadline({ status, expires_at }) {
    if (status !== 'open' || !expires_at) return '';
    return this.#strings.closesIn(this.#locale.formatDuration((Date.parse(expires_at) - Date.now()) / 1000));
  }

  /** @param {string | null} reason */
  formatCloseReason(reason) {
    return reason === 'expired' || reason === 'unanswered' ? this.#strings[reason] : this.#strings.ended;
  }

  /** @param {{ code?: string, message: string }} error */
  formatError({ code = '', message }) {
    return this.#strings.refusals[code] ?? message;
  }

  /**
   * Returns the body of a message or a notice. Falls back to its file names, then to its type.
   * @param {import('../chat-element.js').ContentEvent} event
   */
  formatContent(event) {
    if (event.retracted) return this.#strings.retracted;
    const fileNames = 'files' in event ? event.files.map((file) => file.name).join(', ') : '';
    const type = 'type' in event ? event.type : event.author ?? event.kind;
    return event.body || fileNames || this.#strings.otherType(type);
  }

  /**
   * Returns the start of a message on one line. Each original line keeps its own direction.
   * @param {import('../chat-element.js').ContentEvent} event
   */
  formatPreview(event) {
    const lines = this.formatContent(event).slice(0, MAX_PREVIEW_LENGTH).split('\n');
    const isolateLine = (/** @type {string} */ line) => `\u2068${line}\u2069`;
    return (lines.some((line) => this.isolate(line) !== line) ? lines.map(isolateLine) : lines).join(' ');
  }

  /**
   * Returns the text that a screen reader announces for `event`.
   * @param {ChatEvent} event
   */
  formatAnnouncement(event) {
    switch (event.kind) {
      case 'message':
        return event.from === this.#currentUser ? '' : this.formatSenderPrefix(event.from) + this.formatContent(event);
      case 'notice':
        return this.#strings.speaker(this.formatName(event.author)) + this.formatContent(event);
      case 'retracted':
        // The retraction of a note has no `from`, and must not be announced to the asker.
        return event.from === null ? this.formatSystemEvent(event) : this.#strings.retracted;
      default:
        return this.formatSystemEvent(event);
    }
  }

  /**
   * Returns an empty string for an event that has no row in the message list.
   * @param {ChatEvent} event
   */
  formatSystemEvent(event) {
    const { strings, formatDuration, formatDateTime } = this.#locale;
    switch (event.kind) {
      case 'opened':
        return strings.opened(event.rounds_left);
      case 'granted':
        return strings.granted(event.rounds, event.extend_seconds ? formatDuration(event.extend_seconds) : '');
      case 'assigned':
        if (event.responder === null) return strings.requeued;
        if (event.replaces === null) return strings.joined(this.formatName(event.responder));
        return strings.handedOver(this.formatName(event.replaces), this.formatName(event.responder));
      case 'expiring':
        return strings.expiring(formatDateTime(event.expires_at ?? event.at));
      case 'closed':
        return event.from ? strings.endedBy(this.formatName(event.from)) : this.formatCloseReason(event.reason);
      case 'retracted':
        return event.round_voided ? strings.roundVoided : '';
      case 'erased':
        return strings.erased;
      default:
        return '';
    }
  }
}
