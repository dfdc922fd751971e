-- The tenant's deletion queue: what the sweep has yet to delete from the bucket. No other operation waits for S3.
--
-- A member's owners are the users whose erasure must wait for it. They stay recorded until the object's final deletion,
-- which is one that no upload can undo. Every erasure waits for a queued member that has no record.
-- @include conversation
-- @keys deletion_queue, deletion_records, deletions_by_owner, timers, files

-- Returns the owners of a conversation's files, as in `DeletionRecord.owners`.
local function get_file_owners(state)
  if not state then return '' end
  return state.asker .. '\0' .. (is_direct(state) and state.responder or '') .. '\0'
end

local function get_deletion_record(member)
  return unpack_deletion(redis.call('HGET', keys.deletion_records, member) or '')
end

local function format_owner_member(user_id, member)
  return user_id .. '\0' .. member
end

local function add_deletion_owners(member, owners, final_at)
  local record = get_deletion_record(member)
  for user_id in owners:gmatch('%Z+') do
    if redis.call('ZADD', keys.deletions_by_owner, 0, format_owner_member(user_id, member)) == 1 then
      record.owners = record.owners .. user_id .. '\0'
    end
  end
  record.final_at = math.max(record.final_at, final_at)
  if record.owners ~= '' then redis.call('HSET', keys.deletion_records, member, pack_deletion(record)) end
end

local function remove_deletion_record(member, record)
  for user_id in record.owners:gmatch('%Z+') do
    redis.call('ZREM', keys.deletions_by_owner, format_owner_member(user_id, member))
  end
  redis.call('HDEL', keys.deletion_records, member)
end

local function enqueue_object_deletion(object_key)
  redis.call('SADD', keys.deletion_queue, format_object_deletion(object_key))
end

-- Deleting an object makes its upload URL usable again, so a late upload could recreate it. This deletes it three
-- times: now, when every URL has expired, and when the slowest upload has ended. The second deletion is final, unless
-- the file was never sent: its first upload may then be in progress until `upload_expires_at`.
local function enqueue_repeated_deletion(object_key, owners, upload_expires_at)
  local CLOCK_SKEW_SECONDS = 300
  local urls_expired_at = context.now + (UPLOAD_URL_TTL_SECONDS + CLOCK_SKEW_SECONDS) * SECOND_MS
  local uploads_ended_at = context.now + DAY_MS
  enqueue_object_deletion(object_key)
  add_deletion_owners(format_object_deletion(object_key), owners, upload_expires_at or urls_expired_at)
  redis.call(
    'ZADD', keys.timers,
    urls_expired_at, format_redelete_timer('1', object_key),
    uploads_ended_at, format_redelete_timer('2', object_key)
  )
end

-- Returns when the upload timer of a file is due, or nil if a message has attached the file.
local function get_upload_expiry(object_key, file_id, conversation_id)
  return tonumber(redis.call('ZSCORE', keys.timers, format_upload_timer(object_key, file_id, conversation_id)))
end

-- Deletes a conversation's file records in constant time. The sweep later finds the objects that have no record.
local function enqueue_files_deletion(conversation_id, owners)
  if redis.call('UNLINK', keys.files) == 1 then
    local member = format_conversation_deletion(conversation_id)
    redis.call('SADD', keys.deletion_queue, member)
    add_deletion_owners(member, owners, 0)
  end
end
