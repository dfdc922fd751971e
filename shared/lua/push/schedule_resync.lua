#!lua flags=allow-oom
-- Makes the acting user's resync timer due, after a push to one of their sockets has failed. The system calls this.
--
-- Input: ScheduleResync
-- Output: nothing
-- Errors: none
--
-- @include sockets
schedule_resync(context.user_id, context.now)
return { 'ok', 0 }
