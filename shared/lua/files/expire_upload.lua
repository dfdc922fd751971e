#!lua flags=allow-oom
-- Fires an upload timer: removes a file that no message has attached, and queues its object for deletion.
--
-- Input: ExpireUpload
-- Output: none
-- Errors: those of begin_request
--
-- @include request, files, deletion_queue
-- @keys timers, state
local err = begin_request()
if err then return err end

-- The file may have been sent, or its upload requested again, since the sweep read the timer.
local timer = format_upload_timer(args.object_key, args.file_id, args.conversation_id)
local due_at = tonumber(redis.call('ZSCORE', keys.timers, timer) or math.huge)
if due_at > context.now then return { 'ok', 0 } end

if get_file_record(args.object_key, args.file_id) then
  local packed_state = redis.call('GET', keys.state)
  local owners = get_file_owners(packed_state and unpack_state(packed_state))
  add_deletion_owners(format_object_deletion(args.object_key), owners, 0)
  remove_file(args.object_key, args.file_id)
end
enqueue_object_deletion(args.object_key)
redis.call('ZREM', keys.timers, timer)
return { 'ok', 0 }
