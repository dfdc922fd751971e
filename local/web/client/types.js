// The client's public types. docs/api.md documents the API's fields.

/**
 * @typedef {object} Options
 * @property {string} url The API's base URL, without `/v1`.
 * @property {string | (() => string | Promise<string>)} token A function is called on first use, after a
 *   401, and shortly before a socket's token expires.
 * @property {number} [giveUpAfterMs] The maximum retry period of one call. Unlimited by default.
 * @property {(error: unknown, delayMs: number) => void} [onRetry] Called before each backoff delay.
 * @property {(request: Request) => Promise<Response>} [fetch]
 * @property {SocketClass | null} [WebSocket] Replaces the global class. With `null` the inbox is polled.
 *
 * @typedef {new (url: string) => Pick<WebSocket, 'send' | 'close' | 'addEventListener'>} SocketClass
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query
 * @typedef {{ query?: Query, body?: object, wait?: number, signal?: AbortSignal }} Extras
 */

/**
 * @typedef {{ to?: string, conversation?: string, from?: string }} Address
 * @typedef {{ id?: string, body?: string, type?: string, data?: object, free?: boolean,
 *   invites_reply?: boolean, replaces_id?: string, replaces?: number, files?: string[] }} Message
 * @typedef {{ message_id?: string, seq?: number, void_round?: boolean }} Retraction
 * @typedef {{ name: string, waiting_count: number, oldest_waiting_since: string | null }} Queue
 * @typedef {{ id: string, seq: number, at: string, duplicate: boolean }} Stored
 * @typedef {{ conversation: string, rounds_left: number | null, expires_at: string | null,
 *   messages: Stored[] }} Receipt
 * @typedef {{ asker: string, responder?: string, queue?: string, rounds?: number, unlimited?: boolean,
 *   ttl_seconds?: number, answer_within_seconds?: number, remind_before_seconds?: number,
 *   messages_per_turn?: number, metadata?: object }} Terms
 * @typedef {{ status?: string, user?: string, all?: boolean, queue?: string, waiting_on?: 'responder',
 *   limit?: number, page?: string | null }} ListQuery
 *
 * @typedef {Blob & { name?: string, sha256?: string }} Upload
 * @typedef {{ onProgress?: (sentBytes: number, totalBytes: number) => void, signal?: AbortSignal }} Watch
 * @typedef {{ file: string, name: string, content_type: string, size: number }} Attachment
 */

/**
 * @typedef {'asker' | 'responder' | null} Side
 * @typedef {{ unread: number, read_seq: number, online: boolean | null,
 *   last_seen_at: string | null }} Participant
 * @typedef {{ id: string, asker: string | null, responder: string | null, queue: string | null,
 *   status: string, last_seq: number, rounds: number | null, rounds_used: number,
 *   rounds_left: number | null, waiting_on: Side, waiting_since: string, reply_invited: boolean,
 *   metadata: Record<string, unknown> | null, opened_at: string, expires_at: string | null,
 *   answered_at: string | null, closed_at: string | null, close_reason: string | null
 * }} Conversation
 * @typedef {Conversation & { last_message: MessageEvent | null, queue_position: number | null,
 *   archived: boolean, participants: Record<string, Participant> }} State
 */

/**
 * @typedef {{ conversation: string, seq: number, at: string, from: string | null, actor?: string,
 *   rounds_left: number | null, expires_at: string | null, reply_invited: boolean }} EventBase
 * @typedef {{ body: string, data: object | null, files: Attachment[] }} Content
 * @typedef {EventBase & Content & { kind: 'message', to: string | null, id: string, type: string,
 *   free: boolean, replaces: number | null, retracted: boolean, original?: Content }} MessageEvent
 * @typedef {EventBase & { kind: 'notice', id: string, author: string, body: string, data: object | null,
 *   retracted: boolean }} NoticeEvent
 * @typedef {EventBase & { kind: 'note', id: string | null, author: string | null, body: string, data: object | null,
 *   retracted: boolean }} NoteEvent The asker's copy has a null `id` and no content.
 * @typedef {{ asker: string | null, responder: string | null, queue: string | null,
 *   metadata: object | null }} Sides
 * @typedef {MessageEvent | NoticeEvent | NoteEvent | EventBase & (
 *   Sides & { kind: 'opened' } |
 *   Sides & { kind: 'assigned', replaces: string | null } |
 *   { kind: 'granted', id: string, rounds: number, extend_seconds: number } |
 *   { kind: 'read', up_to: number } |
 *   { kind: 'retracted', target: number, round_voided: boolean } |
 *   { kind: 'expiring' } |
 *   { kind: 'closed', reason: string, answered: boolean, rounds_used: number, waiting_on: Side } |
 *   { kind: 'erased' })} ChatEvent
 */

/**
 * @typedef {{ query: string, asker?: string, conversation?: string, since?: string, until?: string, limit?: number,
 *   page?: string | null }} SearchQuery
 * @typedef {{ event: MessageEvent | NoticeEvent | NoteEvent, snippet: { text: string, match: boolean }[]
 * }} SearchResult
 * @typedef {{ language?: string, time_zone?: string, names?: Record<string, string> }} TranscriptOptions
 */

/**
 * @typedef {object} Position
 * @property {string} [cursor] Where to resume. Defaults to the oldest retained event.
 * @property {Map<string, { seq: number, at: string }>} [seen] Each conversation's latest event, for deduplication.
 * @property {number} [wait] Seconds that each poll may wait; 20 by default.
 * @property {(typing: Typing) => void} [onTyping] Called when the other participant types. Requires a WebSocket.
 * @property {() => boolean} [isAwaitingReply] While it returns true, a visible page sends a heartbeat every 30 s.
 *
 * @typedef {{ conversation: string, from: string }} Typing
 * @typedef {{ events: ChatEvent[], cursor: string, reset: boolean, live: boolean }} Page
 */

export {};
