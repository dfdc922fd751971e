#!lua flags=allow-oom
-- Replaces the tenant's upgrade timer with that of the next batch, if there is one.
--
-- Input: AdvanceUpgrade
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys timers
local err = begin_request()
if err then return err end

-- If the timer is gone, another sweep has advanced it.
local is_removed = redis.call('ZREM', keys.timers, format_upgrade_timer(args.after_entry)) == 1
if is_removed and args.next_after_entry then
  redis.call('ZADD', keys.timers, context.now, format_upgrade_timer(args.next_after_entry))
end
return { 'ok', 0 }
