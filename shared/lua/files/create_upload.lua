#!lua
-- Records a file that is about to be uploaded. The acting user is its sender.
--
-- Input: CreateUpload
-- Output: the object key, which a retry gets again
-- Errors: not_found, not_participant, id_reused, closed, upload_erased, and those of begin_request,
-- charge_upload_quota and charge_send_quota
--
-- @include quotas, rounds
-- @keys timers, state, files, objects, idempotency_keys

-- What Redis stores beside the record: its hash field, its object member and its timer.
local OVERHEAD_BYTES = 600
-- How long a file may stay unattached.
local UPLOAD_TTL_MS = DAY_MS

local err, tenant, account = begin_request()
if err then return err end
local packed_state = redis.call('GET', keys.state)
local state = packed_state and unpack_state(packed_state)
if not state then return { 'not_found' } end
local role = get_role(state, context.user_id)
if not role then return context.can_manage and { 'not_participant' } or { 'not_found' } end

local requested_file = unpack_file(args.file)
local existing_file = redis.call('HGET', keys.files, args.file_id)
local file = existing_file and unpack_file(existing_file) or requested_file
if file.digest ~= requested_file.digest then return { 'id_reused' } end

if not existing_file then
  state.updated_at = math.max(state.updated_at, context.now)
  -- A closed conversation accepts only the responder's corrections, and an erased one not even those.
  if is_closed(state) and (role == ASKER or state.erased_seq > 0) then return { 'closed' } end
  -- A direct conversation stays usable after an erasure, which deletes its file records but not their markers.
  local marker = is_direct(state) and format_upload_marker(args.file_id)
  if marker and redis.call('HGET', keys.idempotency_keys, marker) then return { 'upload_erased' } end
  local record_bytes = #args.file + #args.conversation_id + OVERHEAD_BYTES
  err = charge_upload_quota(tenant, account, file.size) or charge_send_quota(tenant, account, 0, record_bytes)
  if err then return err end

  local last_score = redis.call('ZRANGE', keys.objects, -1, -1, 'WITHSCORES')[2] or 0
  redis.call('ZADD', keys.objects, last_score + 1, format_object_member(file.object_key, args.file_id))
  redis.call('HSET', keys.files, args.file_id, args.file)
  if marker then redis.call('HSET', keys.idempotency_keys, marker, '') end
end

-- A retry gets a new upload URL, which must expire before the timer deletes the file.
if file.message_seq == 0 then
  local timer = format_upload_timer(file.object_key, args.file_id, args.conversation_id)
  redis.call('ZADD', keys.timers, 'GT', context.now + UPLOAD_TTL_MS, timer)
end
return finish_request(account, file.object_key)
