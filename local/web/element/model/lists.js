// The lists that the sidebar can display. The server's pages fill one cache of conversations, which inbox events
// keep current, and each list filters and sorts that cache.

import { isQueued, needsReply } from './chats.js';

/**
 * @typedef {import('./chats.js').Chat} Chat
 * @typedef {'all' | 'needsReply' | 'open' | 'closed' | `queue:${string}`} ListName
 * @typedef {object} ListDefinition
 * @property {import('../../chat-rounds.js').ListQuery} query The request whose pages complete the list.
 * @property {(chat: Chat) => boolean} includes
 * @property {(a: Chat, b: Chat) => number} compare
 */

/**
 * @param {ListName} name
 * @param {boolean} isReadOnly Selects the tenant's consultations instead of the user's conversations.
 * @returns {ListDefinition}
 */
export function getListDefinition(name, isReadOnly) {
  const open = { status: 'open' };
  const closed = { status: 'closed' };
  switch (name) {
    case 'all':
      // All open conversations are loaded at startup, so only closed ones can be missing.
      return { query: closed, includes: () => true, compare: byLatestMessage };
    case 'closed':
      return { query: closed, includes: (chat) => !isOpen(chat), compare: byLatestMessage };
    case 'needsReply':
      return { query: isReadOnly ? { waiting_on: 'responder' } : open, includes: needsReply, compare: byLongestWait };
    case 'open':
      if (!isReadOnly) return { query: open, includes: isOpen, compare: byLatestMessage };
      return { query: { all: true }, includes: (chat) => isOpen(chat) && !chat.isDirect, compare: byOldest };
    default: {
      const queue = name.slice('queue:'.length);
      const includes = (/** @type {Chat} */ chat) => isQueued(chat) && chat.state?.queue === queue;
      return { query: { queue }, includes, compare: byLongestWait };
    }
  }
}

/** @param {Chat} chat */
function isOpen({ state }) {
  return !state || state.status === 'open';
}

/** @param {Chat} a @param {Chat} b */
function byLatestMessage(a, b) {
  const getTime = (/** @type {Chat} */ { state }) => state?.last_message?.at ?? state?.opened_at;
  return compareTimestamps(getTime(b), getTime(a));
}

/** @param {Chat} a @param {Chat} b */
function byLongestWait(a, b) {
  return compareTimestamps(a.state?.waiting_since, b.state?.waiting_since);
}

/** @param {Chat} a @param {Chat} b */
function byOldest(a, b) {
  return compareTimestamps(a.state?.opened_at, b.state?.opened_at);
}

/** The API's timestamps have a fixed format in UTC, so they sort as strings. */
function compareTimestamps(a = '', b = '') {
  return Number(a > b) - Number(a < b);
}
