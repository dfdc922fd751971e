// The demo's users, and the operations that a real app's backend would perform.

import { ChatClient, newId } from '../chat-rounds.js';
import { fetchDemoToken } from './tokens.js';

/** @typedef {{ responder: string } | { queue: string }} Assignee */

export const DOCTORS = ['doctor', 'night-doctor'];
export const QUEUE = 'general';

const DISPLAY_NAMES = new Map([
  ['patient', 'Patient'],
  ['doctor', 'Doctor'],
  ['night-doctor', 'Night doctor'],
  ['supervisor', 'Supervisor'],
  ['clinic', 'Clinic'],
]);

/** @param {string} user */
export function getDisplayName(user) {
  return DISPLAY_NAMES.get(user) ?? user;
}

// In a real app, a server makes these calls after payment. An admin token must never reach a patient's browser.
const backend = new ChatClient({ url: location.origin, token: () => fetchDemoToken('backend', { admin: true }) });

/** @param {Assignee} assignee */
export async function openConsultation(assignee) {
  const { id } = await backend.open(`consult-${newId().slice(0, 6)}`, { asker: 'patient', rounds: 3, ...assignee });
  return id;
}

/**
 * `replaces` makes this a compare-and-set, so only one of two supervisors succeeds.
 * @param {import('../chat-rounds.js').Conversation} conversation
 * @param {Assignee} assignee
 */
export function assignConsultation({ id, responder }, assignee) {
  return backend.assign(id, { ...assignee, replaces: responder });
}

/**
 * The grant id includes the current budget, so a double click or a second tab grants only once.
 * @param {{ conversation: string, rounds: number }} detail The `chat-top-up` event's detail.
 */
export function grantRounds({ conversation, rounds }) {
  return backend.grant(conversation, { id: `top-up-from-${rounds}`, rounds: 2 });
}
