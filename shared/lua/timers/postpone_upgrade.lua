#!lua flags=allow-oom
-- After a failed upgrade, replaces a consultation's format 1 deadline with a deadline timer that is due after a delay.
-- Firing that timer attempts the upgrade again, and then reschedules the timer to the real deadline.
--
-- Input: PostponeUpgrade
-- Output: none
-- Errors: those of begin_request
--
-- @include request, format_v1
-- @keys timers, retention_index
local err = begin_request()
if err then return err end

if has_format_v1_deadline(args.conversation_id) then
  redis.call('ZREM', keys.retention_index, format_conversation_retention(args.conversation_id))
  redis.call('ZADD', keys.timers, context.now + args.delay_ms, format_deadline_timer(args.conversation_id))
end
return { 'ok', 0 }
