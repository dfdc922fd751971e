#!lua flags=allow-oom
-- Removes an object from the deletion queue after the bucket has deleted it. If that deletion was final, erasures stop
-- waiting for the object. Otherwise a timer is left that will cause the final one.
--
-- Input: ConfirmDeletion
-- Output: 1 if the object was queued, and otherwise 0
-- Errors: those of begin_request
--
-- @include request, deletion_queue
-- @keys deletion_queue, timers
local err = begin_request()
if err then return err end

local member = format_object_deletion(args.object_key)
local record = get_deletion_record(member)
if args.started_at >= record.final_at then
  remove_deletion_record(member, record)
else
  redis.call('ZADD', keys.timers, 'NX', record.final_at, format_redelete_timer('1', args.object_key))
end
return { 'ok', redis.call('SREM', keys.deletion_queue, member) }
