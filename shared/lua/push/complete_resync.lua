#!lua flags=allow-oom
-- Deletes the timer that claim_resync.lua claimed. If another push has failed since, the timer has an earlier score
-- than `lease_expires_at`, and stays. The system calls this.
--
-- Input: CompleteResync
-- Output: nothing
-- Errors: none
--
-- @keys timers
local timer = format_resync_timer(context.user_id)
local due_at = tonumber(redis.call('ZSCORE', keys.timers, timer) or 0)
if due_at == args.lease_expires_at then redis.call('ZREM', keys.timers, timer) end
return { 'ok', 0 }
