// Values derived from a conversation's state, from the current user's point of view.

import { isDirect } from '../../client/ids.js';

/**
 * @typedef {import('../../chat-rounds.js').State} State
 *
 * @typedef {object} Chat
 * @property {string} key The conversation id, or `direct:PEER` for a direct conversation in the list.
 * @property {string | null} peer The other participant, or the asker if the chat is read-only. Null while the
 *   conversation is queued, or if that user was erased.
 * @property {boolean} isDirect
 * @property {boolean} isResponder
 * @property {boolean} isReadOnly The token is read-only, or the user is not a participant.
 * @property {number} unreadCount
 * @property {number} readSeq The user's read mark.
 * @property {State} [state] Undefined for a direct conversation before its first message.
 */

/** @param {State} state @param {import('./session.js').Session} session @returns {Chat} */
export function createChat(state, session) {
  const { user, config } = session;
  const isReadOnly = session.isReadOnly || !isParticipant(state, user);
  const peer = state.asker === user && !isReadOnly ? state.responder : state.asker;
  const direct = isDirect(state.id);
  const key = direct && peer !== null && !config.conversation && !isReadOnly ? `direct:${peer}` : state.id;
  const { unread, read_seq } = isReadOnly ? { unread: 0, read_seq: Infinity } : state.participants[user];
  const isResponder = !direct && !isReadOnly && state.responder === user;
  return { key, peer, isDirect: direct, isResponder, isReadOnly, unreadCount: unread, readSeq: read_seq, state };
}

/** @param {State} state @param {string} user */
export function isParticipant({ asker, responder }, user) {
  return asker === user || responder === user;
}

/** @param {Chat} chat */
export function isQueued({ isDirect, state }) {
  return !isDirect && state?.status === 'open' && state.responder === null;
}

/**
 * Returns the role that is expected to write next. An invitation overrides `waiting_on` until the asker replies.
 * @param {State} state
 */
export function getWaitingRole({ reply_invited, last_message, asker, waiting_on }) {
  return reply_invited && last_message?.from !== asker ? 'asker' : waiting_on ?? 'asker';
}

/**
 * Whether the user, or in a read-only chat any responder, owes a reply.
 * @param {Chat} chat
 */
export function needsReply({ isDirect, isResponder, isReadOnly, unreadCount, state }) {
  if (isDirect) return unreadCount > 0;
  return (isResponder || isReadOnly) && state?.status === 'open' && getWaitingRole(state) === 'responder';
}

/**
 * Predicts whether the responder's next message spends a round unless it is free. docs/rounds.md has the rule.
 * If the loaded events do not show that the asker's whole turn was invited, the prediction is true.
 * @param {State} state
 * @param {import('../../chat-rounds.js').ChatEvent[]} events
 */
export function willSpendRound(state, events) {
  if (state.waiting_on !== 'responder') return false;
  if (state.answered_at === null && state.rounds_left !== 0) return true;
  for (let index = events.length - 1; index >= 0; index--) {
    const event = events[index];
    if (event.kind === 'opened') return false;
    if (event.kind === 'retracted' && event.round_voided) return true;
    if (event.kind !== 'message' || event.free) continue;
    if (event.from !== state.asker) return false;
    if (!event.reply_invited) return true;
  }
  return true;
}
