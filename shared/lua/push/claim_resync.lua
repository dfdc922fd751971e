#!lua flags=allow-oom
-- Moves the acting user's due resync timer to `lease_expires_at`, so that it fires again if this resync fails. Deletes
-- the timer if the user has no sockets. The system calls this.
--
-- Input: ClaimResync
-- Output: Subscribers, or false if there is nothing to send
-- Errors: those of begin_request
--
-- @include request, sockets
-- @keys timers, account
local err, tenant = begin_request()
if err then return err end

local timer = format_resync_timer(context.user_id)
local due_at = redis.call('ZSCORE', keys.timers, timer)
-- A concurrent sweep may have claimed or completed it.
if not due_at or tonumber(due_at) > context.now then return { 'ok', false } end

local subscribers = get_subscribers(tenant, redis.call('GET', keys.account))
if subscribers then
  redis.call('ZADD', keys.timers, args.lease_expires_at, timer)
else
  redis.call('ZREM', keys.timers, timer)
end
return { 'ok', subscribers }
