#!lua flags=allow-oom
-- Reads one batch of the acting user's erasure backlog. If the backlog is empty, replaces the erasure's timer with an
-- entry in `unfinished_erasures`, where it waits for the archive and the bucket.
--
-- Input: ReadErasureBacklog
-- Output: conversation ids
-- Errors: those of begin_request
--
-- @include request
-- @keys timers, unfinished_erasures, erasure_backlog, latest_erasure
local err = begin_request()
if err then return err end

local conversation_ids = redis.call('ZRANGE', keys.erasure_backlog, 0, args.batch_size - 1)
local timer = format_erasure_timer(args.erasure_key)
if #conversation_ids > 0 then
  -- The next batch goes behind the timers that are already due, so that many erasures cannot delay a deadline.
  redis.call('ZADD', keys.timers, 'XX', context.now, timer)
elseif redis.call('ZREM', keys.timers, timer) == 1 then
  redis.call('UNLINK', keys.latest_erasure)
  redis.call('ZADD', keys.unfinished_erasures, context.now, args.erasure_key)
end
return { 'ok', conversation_ids }
