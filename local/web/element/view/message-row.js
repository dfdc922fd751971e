// A stored message: its author, content, billing tag and read receipt, and the buttons to correct or retract it.

import { Avatar } from './avatar.js';
import { createButton, h, setText } from './dom.js';
import { createMessageContent } from './message-content.js';

/**
 * @typedef {import('./list-items.js').MessageItem} MessageItem
 * @typedef {import('./chat-view.js').ViewContext} ViewContext
 */

/**
 * @param {ViewContext} context
 * @param {MessageItem} item
 * @param {import('./list-items.js').RowActions} actions
 */
export function createMessageRow(context, item, { startCorrection, focusList }) {
  const { chat, message } = item;
  const { session, strings, locale, formatter, profiles, confirm, runAction } = context;
  const { conversation, seq, from } = message;
  const isOwn = from === session.user && !chat.isReadOnly;
  const avatar = new Avatar();
  const [senderPrefix, tag, status] = [h('span.visually-hidden'), h('span.tag'), h('span.delivery-status')];
  const author = h('bdi.author', { 'aria-hidden': 'true' });
  const { nodes, dispose } = createMessageContent(context, message);
  const correctButton = createButton('link', strings.correct, () => startCorrection(message));
  const retractButton = createButton('link', strings.retract, async () => {
    const canVoid = spentRound(item) && item.chat.state?.status === 'open';
    const voidCheckbox = h('input', { type: 'checkbox', checked: '' });
    const controls = canVoid ? [h('label.row', {}, voidCheckbox, h('span', {}, strings.voidRound))] : [];
    if (!(await confirm(strings.confirmRetract, strings.retract, controls))) return;
    focusList();
    const retraction = { message_id: message.id, void_round: (canVoid && voidCheckbox.checked) || undefined };
    runAction(`retract ${conversation} ${seq}`, () => session.client.retract(conversation, retraction));
  });
  const time = h('time.time', { datetime: message.at }, locale.formatTime(message.at));
  const root = h(isOwn ? 'div.message.own' : 'div.message', { tabindex: '-1', 'data-seq': String(seq) },
    ...(isOwn ? [] : [avatar.root]),
    h('div.message-column', {}, senderPrefix, author, ...nodes,
      h('p.metadata', {}, tag, ' ', time, ' ', status, h('span.actions', {}, correctButton, retractButton))));
  const setTabIndex = (/** @type {number} */ index) => (correctButton.tabIndex = retractButton.tabIndex = index);
  root.addEventListener('focusin', () => setTabIndex(0));
  root.addEventListener('focusout', ({ relatedTarget }) => {
    if (!(relatedTarget instanceof Node && root.contains(relatedTarget))) setTabIndex(-1);
  });
  setTabIndex(-1);

  const update = (/** @type {MessageItem} */ currentItem) => {
    item = currentItem;
    const { chat, isGroupStart, showsAuthor } = item;
    const peerReadSeq = chat.peer === null ? 0 : chat.state?.participants[chat.peer]?.read_seq ?? 0;
    const deliveryStatus = seq <= peerReadSeq ? 'read' : 'sent';
    avatar.render(from === null ? undefined : profiles.get(from));
    setText(senderPrefix, formatter.formatSenderPrefix(from));
    setText(author, showsAuthor && isGroupStart && !isOwn ? formatter.formatName(from) : '');
    setText(tag, getTagText(strings, item));
    setText(status, isOwn && !message.retracted ? strings[deliveryStatus] : '');
    root.dataset.status = deliveryStatus;
    root.classList.toggle('group-start', isGroupStart);
    root.classList.toggle('unread', item.isUnread);
    const isFinal = message.retracted || Boolean(chat.state?.archived);
    retractButton.hidden = !isOwn || isFinal;
    correctButton.hidden = !chat.isResponder || from === chat.peer || isFinal;
  };
  return { root, update, dispose };
}

/** @param {ViewContext['strings']} strings @param {MessageItem} item */
function getTagText(strings, item) {
  const { chat, message } = item;
  if (message.replaces) return strings.correction;
  const invitesReply = message.reply_invited && message.from !== chat.state?.asker;
  if (message.free) return invitesReply ? strings.invitesReply : strings.free;
  return spentRound(item) ? strings.usedRound : '';
}

/** @param {MessageItem} item */
function spentRound({ message, previousEvent, isVoided }) {
  return !isVoided && Number(message.rounds_left) < Number(previousEvent?.rounds_left);
}
