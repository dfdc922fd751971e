#!lua flags=allow-oom
-- Fires a reminder timer: appends `expiring` if the timer is still due. Only a new deadline sets the timer again.
--
-- Input: SendReminder
-- Output: none
-- Errors: those of begin_transaction and check_participants
--
-- @include transaction, sweep_reply
-- @keys timers
local err, tx = begin_transaction()
err = err or check_participants(tx)
if err then return err end

local timer = format_reminder_timer(target.conversation_id)
local due_at = tonumber(redis.call('ZSCORE', keys.timers, timer) or math.huge)
if due_at > context.now then return build_unchanged_reply(tx) end
redis.call('ZREM', keys.timers, timer)
if not tx.state or is_closed(tx.state) then return { 'ok', 0 } end

append_event(tx, NO_ROLE, args.content)
save_state(tx)
return build_reply(tx, 0)
