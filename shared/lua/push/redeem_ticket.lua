#!lua flags=allow-oom
-- Deletes a ticket. If it had not expired and `socket_id` is given, sets the timer that ends that socket's session.
-- The caller is unauthenticated, so this skips `begin_request`, which would register any tenant that a ticket names.
--
-- Input: RedeemTicket
-- Output: the ticket's SocketSession, or false if it opens no socket
-- Errors: none
--
-- @keys timers, tickets
local ticket_timer = format_ticket_timer(args.ticket_hash)
local packed_session = redis.call('HGET', keys.tickets, args.ticket_hash)
local ticket_expires_at = tonumber(redis.call('ZSCORE', keys.timers, ticket_timer) or 0)
redis.call('HDEL', keys.tickets, args.ticket_hash)
redis.call('ZREM', keys.timers, ticket_timer)
if not packed_session or ticket_expires_at <= context.now or not args.socket_id then return { 'ok', false } end

local session = unpack_socket_session(packed_session)
redis.call('ZADD', keys.timers, session.expires_at, format_socket_timer(args.socket_id, session.user_id))
return { 'ok', packed_session }
