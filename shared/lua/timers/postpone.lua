#!lua flags=allow-oom
-- Reschedules a timer, if it still exists, so that it does not block the timers behind it.
--
-- Input: PostponeTimer
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys timers
local err = begin_request()
if err then return err end

redis.call('ZADD', keys.timers, 'XX', context.now + args.delay_ms, args.member)
return { 'ok', 0 }
