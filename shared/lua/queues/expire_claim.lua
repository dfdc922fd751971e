#!lua flags=allow-oom
-- Deletes the record of a claim whose timer is due.
--
-- Input: ExpireClaim
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys claims, timers
local err = begin_request()
if err then return err end

-- Another sweep may have expired it, and the id may have been used again since.
local timer = format_claim_timer(args.claim_key)
if tonumber(redis.call('ZSCORE', keys.timers, timer) or math.huge) <= context.now then
  redis.call('HDEL', keys.claims, args.claim_key)
  redis.call('ZREM', keys.timers, timer)
end
return { 'ok', 0 }
