#!lua flags=allow-oom
-- Replaces the target with the staged conversation, which is the first item, and updates everything that refers to it.
--
-- Input: CommitConversation
-- Output: false if the target has changed, and is not replaced
-- Errors: repair_conflict, and those of load_transaction and begin_repair_step
--
-- @include transaction, repair, files, deletion_queue
-- @keys feed, timers, retention_index, scratch, stale_pointers, tombstones, erasures
-- @keys state, events, idempotency_keys, retracted_seqs, files, objects
-- @keys presence, erasure_backlog, peer_presence, peer_erasure_backlog
-- @keys subject_account, subject_inbox, subject_conversation_list
-- @each state, events, idempotency_keys, retracted_seqs, files
-- @whole state

-- Older restored events are in the history only, which bounds this script's run time.
local MAX_RESTORED_POINTERS = 1000

local function move_key(source_key, target_key)
  redis.call('UNLINK', target_key)
  if redis.call('EXISTS', source_key) == 1 then redis.call('RENAME', source_key, target_key) end
end

-- Removes the live state's timers and index entries, by treating it as closed.
local function remove_index_entries(tx)
  tx.state.closed_seq = 1
  update_indexes(tx)
  tx.stored_deadline, tx.stored_waiting_member, tx.stored_assignee_member = nil, nil, nil
end

-- Deletes an inbox's stale pointers and moves the entries after them, which resets every client that has read one.
local function remove_stale_pointers(inbox_key, version)
  local is_after_stale_entry = false
  for _, entry in ipairs(get_entries_since(inbox_key, version)) do
    if is_stale_entry(entry, target.conversation_id, args.live_incarnation, args.common_seq) then
      is_after_stale_entry = true
      redis.call('XDEL', inbox_key, entry[1])
    elseif is_after_stale_entry then
      move_entry(inbox_key, entry)
    end
  end
end

-- Where both hashes have a key, the staged value has the event's new seq.
local function merge_idempotency_keys(state, staged_key)
  local fields = redis.call('HGETALL', keys.idempotency_keys)
  for index = 1, #fields, 2 do
    redis.call('HSETNX', staged_key, fields[index], fields[index + 1])
  end
  move_key(staged_key, keys.idempotency_keys)
  -- The archive has no keys for erased events, and `has_lost_idempotency_keys` must not reject grants for that.
  local max_count = redis.call('HLEN', keys.idempotency_keys) - count_messages(state)
  state.request_count = math.max(math.min(state.request_count, max_count), 0)
end

local function merge_files(staged_key)
  local fields = redis.call('HGETALL', staged_key)
  for index = 1, #fields, 2 do
    local file_id, packed_file = fields[index], fields[index + 1]
    local file = unpack_file(packed_file)
    if not get_file_record(file.object_key, file_id) then redis.call('HSET', keys.files, file_id, packed_file) end
    local member = format_object_member(file.object_key, file_id)
    local last_score = redis.call('ZRANGE', keys.objects, -1, -1, 'WITHSCORES')[2] or 0
    redis.call('ZADD', keys.objects, 'NX', last_score + 1, member)
    mark_files_sent(member, file.message_seq)
  end
  redis.call('UNLINK', staged_key)
end

-- Adds the pointers to one event. A restored event's feed entry has a field name, by which webhooks skip it.
local function add_pointers(tx, event)
  local header = decode_event(event)
  if header.seq <= args.common_seq then return end
  local pointer = pack_pointer {
    incarnation = tx.state.incarnation,
    seq = header.seq,
    created_at = header.created_at,
    size = #event,
    conversation_id = target.conversation_id,
  }
  for _, recipient in pairs { tx.user, tx.peer, tx.subject } do
    if recipient ~= tx.peer or header.seq >= args.responder_first_seq then
      recipient.new_entry_id = redis.call('XADD', recipient.inbox_key, '*', '', pointer)
    end
  end
  if header.spent_round and not is_direct(tx.state) then
    pointer = pointer .. pack_round_change { answer_seq = header.seq }
  end
  local field_name = header.seq <= args.restored_seq and 'restored' or ''
  tx.state.last_feed_entry = redis.call('XADD', keys.feed, '*', field_name, pointer)
end

local function update_retention(state)
  local oldest_event = is_direct(state) and redis.call('LINDEX', keys.events, 0)
  if oldest_event then
    set_retention_start(target.conversation_id, decode_event(oldest_event).created_at)
  elseif state.closed_seq > 0 then
    set_retention_start(target.conversation_id, state.updated_at)
  else
    redis.call('ZREM', keys.retention_index, format_conversation_retention(target.conversation_id))
  end
end

local function update_recipient(state, recipient, is_new_inbox)
  if get_role(state, recipient.user_id) then
    -- A list is ordered by activity, and not by the order of the repair.
    local position = state.updated_at * 1000
    local score = ('%d'):format(state.closed_seq > 0 and -position or position)
    redis.call('ZADD', recipient.list_key, score, target.conversation_id)
  else
    redis.call('ZREM', recipient.list_key, target.conversation_id)
  end
  track_user(recipient.user_id, context.now)
  if recipient.packed_account then schedule_resync(recipient.user_id, context.now) end
  if is_new_inbox and recipient.new_entry_id ~= '' then compact_stream(recipient.inbox_key, keys.scratch) end
end

-- A snapshot can have an erasure's backlog from before the erasure was applied to this direct conversation. Applying it
-- again would delete the messages that followed.
local function skip_applied_erasure(state, recipient, backlog_key)
  local has_resumed = is_direct(state) and state.erased_seq > args.common_seq and state.last_seq > state.erased_seq
  local header = recipient and has_resumed and get_event_header(state, keys.events, state.erased_seq)
  if not header then return end
  local account = unpack_account(redis.call('GET', recipient.account_key) or '')
  if header.created_at >= account.erasure_requested_at then redis.call('ZREM', backlog_key, target.conversation_id) end
end

-- The names of a user's keys contain their id, so they are deleted with the last conversation of an erased user.
local function remove_erased_user(state, recipient, presence_key, backlog_key)
  if not recipient or get_role(state, recipient.user_id) then return end
  redis.call('ZREM', backlog_key, target.conversation_id)
  if redis.call('EXISTS', recipient.list_key, backlog_key) > 0 then return end
  redis.call('UNLINK', recipient.account_key, recipient.inbox_key, presence_key)
  redis.call('ZREM', keys.retention_index, format_user_retention(recipient.user_id))
  redis.call('ZREM', keys.timers, format_resync_timer(recipient.user_id))
end

local err, tx = load_transaction()
if err then return err end
local step_error, repair = begin_repair_step(args.step)
if step_error then return step_error end
local live_state = tx.state or tx.blank_state
if count_erasures(keys.tombstones, keys.erasures) ~= args.erasure_count then return { 'repair_conflict' } end
if live_state.incarnation ~= args.live_incarnation or live_state.last_seq ~= args.live_last_seq then
  save_repair(repair)
  return { 'ok', 0 }
end

local state, staged_keys = unpack_state(args.state), get_item_keys(1)
local packed_subject_account = redis.call('GET', keys.subject_account)
tx.subject = add_recipient(
  tx, args.subject_id, keys.subject_inbox, keys.subject_conversation_list, keys.subject_account, packed_subject_account
)
local has_stale_pointers = args.live_last_seq > args.common_seq
local is_new_inbox = {}
for index, recipient in pairs { tx.user, tx.peer, tx.subject } do
  is_new_inbox[index] = redis.call('EXISTS', recipient.inbox_key) == 0
  if has_stale_pointers then remove_stale_pointers(recipient.inbox_key, repair.version) end
end
if has_stale_pointers then
  redis.call('HSET', keys.stale_pointers, target.conversation_id, pack_stale_pointers {
    incarnation = args.live_incarnation,
    after_seq = args.common_seq,
    through_entry = get_last_entry_id(keys.feed) or '0-0',
  })
end
if tx.state then remove_index_entries(tx) end

if not args.retains_live_keys then redis.call('UNLINK', keys.idempotency_keys, keys.files, keys.objects) end
if state.erased_seq > args.common_seq then
  enqueue_files_deletion(target.conversation_id, get_file_owners(tx.state))
end
for _, void_key in ipairs(args.stale_void_keys) do
  redis.call('HDEL', keys.idempotency_keys, void_key)
end
merge_files(staged_keys.files)
merge_idempotency_keys(state, staged_keys.idempotency_keys)
move_key(staged_keys.events, keys.events)
move_key(staged_keys.retracted_seqs, keys.retracted_seqs)
redis.call('UNLINK', staged_keys.state)

tx.state = state
local first_seq = math.max(args.common_seq, args.restored_seq - MAX_RESTORED_POINTERS) + 1
for index = math.max(get_event_index(state, first_seq), -redis.call('LLEN', keys.events)), -1 do
  add_pointers(tx, redis.call('LINDEX', keys.events, index))
end
save_state(tx)
if state.expires_at == repair.reminded_deadline then
  redis.call('ZREM', keys.timers, format_reminder_timer(target.conversation_id))
end
update_retention(state)
for index, recipient in pairs { tx.user, tx.peer, tx.subject } do
  update_recipient(state, recipient, is_new_inbox[index])
end
skip_applied_erasure(state, tx.user, keys.erasure_backlog)
skip_applied_erasure(state, tx.peer, keys.peer_erasure_backlog)
remove_erased_user(state, tx.user, keys.presence, keys.erasure_backlog)
remove_erased_user(state, tx.peer, keys.peer_presence, keys.peer_erasure_backlog)

repair.through_id = target.conversation_id
repair.is_resumable = false
save_repair(repair)
return { 'ok', 1 }
