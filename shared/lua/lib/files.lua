-- A conversation's files. `keys.files` has each record by file id, and `keys.objects` each object member, oldest first.
-- Until a message attaches a file, it also has an upload timer, on which the sweep deletes it.
-- @keys files, objects, timers, idempotency_keys

-- Iterates over the object key and the file id of each member in `members`, which are separated by spaces.
local function iterate_object_members(members)
  return members:gmatch('([^ :]*):(%S+)')
end

-- Returns the file's record if it still refers to `object_key`. After an erasure or an expired upload, the same
-- `file_id` can refer to another object.
local function get_file_record(object_key, file_id)
  local packed_file = redis.call('HGET', keys.files, file_id)
  local file = packed_file and unpack_file(packed_file)
  return file and file.object_key == object_key and file
end

-- Returns an error unless each of `members` is an unsent file. Rust has checked that the files are uploaded and are the
-- sender's, and has passed an empty object key for any that is not.
local function check_attachments(members, message_index)
  for object_key, file_id in iterate_object_members(members) do
    local file = get_file_record(object_key, file_id)
    if not file or file.message_seq > 0 then return { 'file_missing', message_index } end
  end
end

-- Records that the message `message_seq` attaches `members`, and cancels their upload timers.
local function mark_files_sent(members, message_seq)
  for object_key, file_id in iterate_object_members(members) do
    local file = get_file_record(object_key, file_id)
    file.message_seq = message_seq
    redis.call('HSET', keys.files, file_id, pack_file(file))
    redis.call('ZREM', keys.timers, format_upload_timer(object_key, file_id, target.conversation_id))
  end
end

-- Removes a file from Redis, but not from the bucket. Its id can then be used again.
local function remove_file(object_key, file_id)
  redis.call('HDEL', keys.files, file_id)
  redis.call('HDEL', keys.idempotency_keys, format_upload_marker(file_id))
  redis.call('ZREM', keys.objects, format_object_member(object_key, file_id))
end
