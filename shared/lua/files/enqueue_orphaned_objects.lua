#!lua flags=allow-oom
-- Processes a conversation in the deletion queue: queues one batch of its objects that have no file record, and removes
-- the conversation from the queue after the last. It stops at the first object that has a record, because that one
-- and all later ones were created after the erasure.
--
-- Input: EnqueueOrphanedObjects
-- Output: none
-- Errors: those of begin_request
--
-- @include request, files, deletion_queue
-- @keys objects, deletion_queue
local err = begin_request()
if err then return err end

local conversation_member = format_conversation_deletion(args.conversation_id)
local record = get_deletion_record(conversation_member)
local orphaned_members = {}
for index, member in ipairs(redis.call('ZRANGE', keys.objects, 0, args.batch_size - 1)) do
  local object_key, file_id = iterate_object_members(member)()
  if get_file_record(object_key, file_id) then break end
  enqueue_repeated_deletion(object_key, record.owners, get_upload_expiry(object_key, file_id, args.conversation_id))
  orphaned_members[index] = member
end
if #orphaned_members > 0 then redis.call('ZREM', keys.objects, unpack(orphaned_members)) end
if #orphaned_members < args.batch_size then
  redis.call('SREM', keys.deletion_queue, conversation_member)
  remove_deletion_record(conversation_member, record)
end
return { 'ok', 0 }
