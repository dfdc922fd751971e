#!lua flags=allow-oom
-- Fires a deadline timer: closes the consultation if its deadline has passed, and otherwise reschedules the timer.
--
-- Input: CloseExpired
-- Output: whether this call closed the consultation
-- Errors: those of begin_transaction and check_participants
--
-- @include closing, sweep_reply
-- @keys timers
local err, tx = begin_transaction()
err = err or check_participants(tx)
if err then return err end

local timer = format_deadline_timer(target.conversation_id)
if not tx.stored_deadline then
  -- Either a concurrent sweep has closed it, or its state is lost and retention must purge its remaining keys.
  local had_timer = redis.call('ZREM', keys.timers, timer) == 1
  if had_timer and not tx.state then set_retention_start(target.conversation_id, context.now) end
elseif is_closed(tx.state) then
  close_conversation(tx, args.content, args.content)
  save_state(tx)
  return build_reply(tx, 1)
else
  redis.call('ZADD', keys.timers, tx.stored_deadline, timer)
end
return build_unchanged_reply(tx)
