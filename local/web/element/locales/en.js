// The element's English UI strings. The keys are public: an app overrides them through the `words` property.

/** @typedef {typeof en} Strings */

/** @param {number} count */
const formatRounds = (count) => `${count} round${count === 1 ? '' : 's'}`;

export const en = {
  connecting: 'Connecting…',
  reconnecting: 'Reconnecting…',
  limited: 'Rate limited, waiting…',
  signedInElsewhere: 'You have signed in somewhere else.',
  cannotStart: (/** @type {string} */ reason) => `The chat cannot be shown. ${reason}`,
  failed: (/** @type {string} */ reason) => `That did not work: ${reason}`,

  // Conversation list
  conversations: 'Conversations',
  noConversations: 'No conversations yet',
  moreConversations: 'Show more',
  noneSelected: 'Choose a conversation',
  unavailable: 'This conversation is not available.',
  subtitle: (/** @type {import('../../chat-rounds.js').State} */ state) => state.id,
  direct: 'Direct messages',
  noMessages: 'No messages yet',
  unread: (/** @type {number} */ count) => `${count} unread`,
  you: 'You',
  nobodyYet: 'Next available doctor',
  erasedPerson: 'Deleted user',
  speaker: (/** @type {string} */ name) => `${name}: `,

  // Conversation header
  back: 'Back to the list',
  end: 'End',
  endInFull: 'End consultation',
  confirmEnd: 'End this consultation? It cannot be opened again.',
  yourTurn: 'Your turn',
  theirTurn: (/** @type {string} */ name) => `${name}’s turn`,
  queued: 'In the queue',
  spent: 'No rounds left',
  closed: 'Closed',
  roundsLeft: (/** @type {number} */ remaining, /** @type {number} */ total) =>
    `${remaining} of ${formatRounds(total)} left`,
  roundsUsed: (/** @type {number} */ used) => `${formatRounds(used)} used`,
  unlimited: 'Unlimited rounds',
  noTerms: 'No budget and no deadline',
  closesIn: (/** @type {string} */ duration) => `Closes in ${duration}`,
  underAMinute: 'under a minute',

  // Message list
  messages: 'Messages',
  earlier: 'Show earlier messages',
  latest: 'Go to the latest message',
  newMessages: 'New messages',
  today: 'Today',
  yesterday: 'Yesterday',
  typing: (/** @type {string} */ name) => `${name} is typing…`,
  opened: (/** @type {number | null} */ total) =>
    `Consultation opened${total === null ? '' : ` with ${formatRounds(total)}`}`,
  granted: (/** @type {number} */ added, /** @type {string} */ duration) =>
    `Added ${[added ? formatRounds(added) : '', duration].filter(Boolean).join(' and ')}`,
  joined: (/** @type {string} */ name) => `${name} joined`,
  handedOver: (/** @type {string} */ from, /** @type {string} */ to) => `Handed over from ${from} to ${to}`,
  requeued: 'Waiting for the next available doctor',
  expiring: (/** @type {string} */ deadline) => `This consultation closes soon: ${deadline}`,
  ended: 'Consultation ended',
  endedBy: (/** @type {string} */ name) => `Consultation ended by ${name}`,
  expired: 'Consultation closed at its deadline',
  unanswered: 'Consultation closed without an answer',
  erased: 'The messages were erased',

  // Message
  sending: 'Sending…',
  sent: 'Sent',
  read: 'Read',
  free: 'Free',
  usedRound: 'Used a round',
  invitesReply: 'Reply invited',
  correction: 'Correction',
  retracted: 'This message was withdrawn',
  otherType: (/** @type {string} */ type) => `[${type}]`,
  retract: 'Withdraw',
  confirmRetract: 'Withdraw this message? The other side may have read it already.',
  correct: 'Correct',
  retry: 'Try again',
  discard: 'Discard',
  cancel: 'Cancel',
  notSent: (/** @type {string} */ reason) => `Not sent: ${reason}`,
  /** @type {Record<string, string>} Error texts by API error code. Other codes display the API's `detail`. */
  refusals: {
    conversation_closed: 'the consultation is closed.',
    rounds_exhausted: 'no rounds are left.',
    turn_full: 'wait for an answer first.',
    too_large: 'it is too large.',
    not_found: 'the conversation is not available.',
    forbidden: 'you are not allowed to do this.',
    files_lost: 'attach the files again.',
  },

  // Files
  attach: 'Attach files',
  attachAgain: (/** @type {string} */ names) => `Attach again: ${names}`,
  drop: 'Drop files here',
  uploading: 'Uploading',
  removeFile: (/** @type {string} */ name) => `Remove ${name}`,
  download: (/** @type {string} */ name) => `Download ${name}`,
  closeImage: 'Close',
  zoomImage: 'Zoom',
  emptyFile: (/** @type {string} */ name) => `${name} is empty.`,
  largeFile: (/** @type {string} */ name) => `${name} is larger than 25 MB.`,
  manyFiles: 'A message can have 10 files at most.',

  // Composer
  message: 'Message',
  messageTo: (/** @type {string} */ name) => `Message ${name}`,
  locked: 'Locked',
  readOnly: 'Read-only view',
  send: 'Send',
  freeChoice: 'Free message: uses no round',
  inviteChoice: 'Invite a reply',
  correcting: 'Your correction will replace the earlier message. It uses no round.',
  closedReason: (/** @type {string} */ reason) => `${reason}. No more messages can be sent.`,
  spentReason: 'You have used all your rounds. Add more to keep asking.',
  theirSpentReason: (/** @type {string} */ name) => `${name} has no rounds left. You can still finish your answer.`,
  invitedReason: (/** @type {string} */ name) => `${name} has invited a reply, so you can write again.`,
  topUp: 'Add rounds',
};
