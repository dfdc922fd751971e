#!lua
-- Stores a socket session under the hash of its ticket, until the ticket is redeemed or its timer deletes it.
--
-- Input: CreateTicket
-- Output: nothing
-- Errors: those of begin_read_request
--
-- @include request, quotas
-- @keys timers, tickets
local err, _, account = begin_read_request()
if err then return err end

redis.call('HSET', keys.tickets, args.ticket_hash, args.session)
redis.call('ZADD', keys.timers, args.expires_at, format_ticket_timer(args.ticket_hash))
charge_read_quota(account, 0, 0)
return finish_request(account, 0)
