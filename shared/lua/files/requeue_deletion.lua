#!lua flags=allow-oom
-- Fires a redelete timer: adds an object that was already deleted to the deletion queue again.
--
-- Input: RequeueDeletion
-- Output: none
-- Errors: those of begin_request
--
-- @include request, deletion_queue
-- @keys timers
local err = begin_request()
if err then return err end

if redis.call('ZREM', keys.timers, format_redelete_timer(args.attempt, args.object_key)) == 1 then
  enqueue_object_deletion(args.object_key)
end
return { 'ok', 0 }
