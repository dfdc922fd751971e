// Applies the two most frequent events, `message` and `read`, to a conversation's state without a request.

import { isDirect } from '../../client/ids.js';

/** @typedef {import('../../chat-rounds.js').State} State */

/**
 * Returns the state after `event`, or undefined if the state must be fetched from the server.
 * @param {State} state
 * @param {import('../../chat-rounds.js').ChatEvent} event
 * @param {string} user
 * @returns {State | undefined}
 */
export function applyEvent(state, event, user) {
  const { seq, from, rounds_left, expires_at, reply_invited } = event;
  const isFromParticipant = from !== null && (from === state.asker || from === state.responder);
  if (seq !== state.last_seq + 1 || !isFromParticipant) return undefined;
  const nextState = { ...state, last_seq: seq, rounds_left, expires_at, reply_invited };
  /** @param {string} id @param {object} fields */
  const updateParticipant = (id, fields) => ({ ...state.participants, [id]: { ...state.participants[id], ...fields } });

  if (event.kind === 'message' && !event.replaces && !event.retracted) {
    const waiting_on = event.free ? state.waiting_on : from === state.asker ? 'responder' : 'asker';
    const waiting_since = waiting_on === state.waiting_on ? state.waiting_since : event.at;
    const isAnswer = state.waiting_on === 'responder' && waiting_on === 'asker' && state.rounds_left !== 0;
    const answered_at = state.answered_at ?? (isAnswer ? event.at : null);
    // In an unlimited consultation, only the server can tell whether an answer counts as a round.
    if (isAnswer && rounds_left === null && !isDirect(state.id)) return undefined;
    const rounds_used = state.rounds_used + Number(state.rounds_left) - Number(rounds_left);
    const isIncoming = from !== user && Object.hasOwn(state.participants, user);
    const participants = isIncoming ?
      updateParticipant(user, { unread: state.participants[user].unread + 1 }) : state.participants;
    return { ...nextState, waiting_on, waiting_since, answered_at, rounds_used, last_message: event, participants };
  }
  if (event.kind === 'read' && (from !== user || event.up_to >= (state.last_message?.seq ?? 0))) {
    return { ...nextState, participants: updateParticipant(from, { read_seq: event.up_to, unread: 0 }) };
  }
  return undefined;
}
