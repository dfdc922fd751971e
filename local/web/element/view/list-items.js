// The items of the message list: date separators, messages, notices, notes, system events and pending messages.

import { countDaysSince } from '../locales/index.js';
import { h, setText } from './dom.js';
import { createMessageContent } from './message-content.js';
import { createMessageRow } from './message-row.js';
import { createNoteRow } from './note-row.js';
import { createPendingMessageRow } from './pending-message-row.js';

/**
 * @typedef {import('../../chat-rounds.js').ChatEvent} ChatEvent
 * @typedef {import('../../chat-rounds.js').MessageEvent} MessageEvent
 * @typedef {import('../model/chats.js').Chat} Chat
 * @typedef {import('./chat-view.js').ViewContext} ViewContext
 * @typedef {{ startCorrection: (message: MessageEvent) => void, focusList: () => void }} RowActions
 * @typedef {{ key: string, chat: Chat, message: MessageEvent, previousEvent?: ChatEvent, isGroupStart: boolean,
 *   showsAuthor: boolean, isUnread: boolean, isVoided: boolean }} MessageItem
 *   A group is a sequence of messages from one sender.
 * @typedef {MessageItem | { key: string, date: string } | { key: 'unread' } |
 *   { key: string, chat: Chat, event: ChatEvent } |
 *   { key: string, pendingMessage: import('../model/outbox.js').PendingMessage }} ListItem
 */

/**
 * @param {ViewContext} context
 * @param {Chat} chat
 * @param {ChatEvent[]} events
 * @param {number} initialReadSeq The "New messages" separator precedes the first incoming message after this `seq`.
 */
export function buildListItems({ session, formatter }, chat, events, initialReadSeq) {
  const messages = events.flatMap((event) => (event.kind === 'message' ? [event] : []));
  // After a reassignment, incoming messages can have more than one author.
  const showsAuthor = chat.isReadOnly || messages.some(({ from }) => from !== session.user && from !== chat.peer);
  // A former responder's messages are never unread for the current responder.
  const incoming = messages.filter(({ from, retracted }) =>
    !retracted && (chat.isResponder ? from === chat.peer : from !== session.user));
  const firstNewMessage = incoming.find(({ seq }) => seq > initialReadSeq);
  // The timeline can be ahead of the state, whose `unreadCount` then does not include the latest messages.
  const readSeq = chat.unreadCount > 0 ? chat.readSeq : Math.max(chat.readSeq, chat.state?.last_seq ?? 0);
  const unreadMessages = new Set(incoming.filter(({ seq }) => seq > readSeq));
  const voidedSeqs = new Set(events.map((event) => event.kind === 'retracted' && event.round_voided && event.target));
  /** @type {ListItem[]} */
  const items = [];
  /** @type {ChatEvent | undefined} */
  let lastDisplayed;
  for (const [index, event] of events.entries()) {
    const hasContent = event.kind === 'message' || event.kind === 'notice' || (event.kind === 'note' && event.id);
    if (!hasContent && !formatter.formatSystemEvent(event)) continue;
    const key = `${chat.key} ${event.seq} ${event.at} ${'retracted' in event && event.retracted}`;
    const isNewDay = !lastDisplayed || countDaysSince(lastDisplayed.at) !== countDaysSince(event.at);
    if (isNewDay) items.push({ key: `date ${key}`, date: event.at });
    if (event === firstNewMessage) items.push({ key: 'unread' });
    const isGroupStart = isNewDay || lastDisplayed?.kind !== 'message' || lastDisplayed.from !== event.from;
    if (event.kind === 'message') {
      const previousEvent = events[index - 1];
      const [isUnread, isVoided] = [unreadMessages.has(event), voidedSeqs.has(event.seq)];
      items.push({ key, chat, message: event, previousEvent, isGroupStart, showsAuthor, isUnread, isVoided });
    } else {
      items.push({ key, chat, event });
    }
    lastDisplayed = event;
  }
  const storedIds = new Set(events.map((event) => event.from === session.user && 'id' in event && event.id));
  const pendingMessages = session.outbox.getMessages(chat).filter(({ id }) => !storedIds.has(id));
  return [...items, ...pendingMessages.map((pendingMessage) => ({ key: pendingMessage.id, pendingMessage }))];
}

/**
 * @param {ViewContext} context
 * @param {ListItem} item
 * @param {RowActions} actions
 * @returns {import('./dom.js').Row<any>}
 */
export function createRow(context, item, actions) {
  const { strings, locale, formatter } = context;
  if ('message' in item) return createMessageRow(context, item, actions);
  if ('pendingMessage' in item) return createPendingMessageRow(context, item.pendingMessage, actions);
  if ('date' in item) {
    const text = h('span');
    return { root: h('p.separator.date', {}, text), update: () => setText(text, locale.formatDay(item.date)) };
  }
  if (!('event' in item)) return { root: h('p.separator.unread-separator', {}, h('span', {}, strings.newMessages)) };
  const { event } = item;
  if (event.kind === 'note') return createNoteRow(context, event, actions);
  const [text, time] = [h('span.text'), h('span.time', {}, locale.formatTime(event.at))];
  if (event.kind !== 'notice') {
    const root = h('p.system-event', {}, text, ' ', time);
    return { root, update: () => setText(text, formatter.formatSystemEvent(event)) };
  }
  const { nodes, dispose } = createMessageContent(context, event);
  const root = h('div.notice', { part: 'notice', 'data-seq': String(event.seq) },
    h('p.metadata', {}, text, ' ', time), ...nodes);
  return { root, dispose, update: () => setText(text, formatter.formatName(event.author)) };
}
