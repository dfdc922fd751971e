// The API addresses a direct message by `to` alone, whereas uploads and events identify it by conversation id.

import { ChatError } from './errors.js';

/**
 * Returns the recipient of a message in the direct conversation `state`.
 * @param {import('./types.js').Conversation} state
 * @param {import('./types.js').Address} address
 * @param {string} subject The `sub` of the caller's token. The caller's user id may add a provider's `user_prefix`.
 */
export function findRecipient({ id, asker, responder }, { to, from }, subject) {
  const participants = [asker, responder];
  const sender = from ?? participants.find((user) => user === subject) ??
    participants.find((user) => user?.endsWith(subject));
  const recipient = to ?? (sender === asker ? responder : sender === responder ? asker : null);
  if (recipient !== null && participants.includes(recipient)) return recipient;
  throw new ChatError(409, { code: 'wrong_recipient', detail: `The sender or \`to\` is not a participant of ${id}.` });
}
