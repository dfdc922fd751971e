#!lua flags=allow-oom
-- Upgrades a conversation to the current format. One of format 1 gets its timers, its index entries and the fields that
-- its last turn implies. One of format 2 gets the current index entries.
--
-- Input: UpgradeConversation
-- Output: none
-- Errors: those of load_transaction and check_participants
--
-- @include transaction, format_v1
-- @keys events, retention_index
local MAX_SCANNED_EVENTS = 300

-- Sets `waiting_since` and `last_answer_seq` by scanning back to the billable message before the last turn.
local function restore_last_turn(state)
  state.waiting_since = state.opened_at
  local oldest_seq = math.max(state.last_seq - MAX_SCANNED_EVENTS, state.erased_seq + 1)
  for seq = state.last_seq, oldest_seq, -1 do
    local header, content = get_message_header(state, keys.events, seq)
    if header and is_billable_format_v1_message(content) then
      if state.last_answer_seq == 0 and header.role == RESPONDER then state.last_answer_seq = seq end
      if header.role ~= state.last_sender_role then break end
      state.waiting_since = header.created_at
    end
  end
end

-- Sets the entries that format 2 stored. It had no responder index, and its waiting index included the consultations
-- that wait for an invited reply.
local function load_format_v2_entries(tx)
  local state = tx.state
  local deadline = get_index_entries(state)
  if not deadline then return end
  local entry = pack_waiting_entry(state)
  tx.stored_deadline = deadline
  if state.last_sender_role == ASKER then tx.stored_waiting_member = format_waiting_member(entry) end
  if state.responder == '' then tx.stored_assignee_member = format_queue_member(state.queue, entry) end
end

local err, tx = load_transaction()
err = err or check_participants(tx)
if err then return err end
local state, conversation_id = tx.state, target.conversation_id

if has_format_v1_deadline(conversation_id) then
  if state then
    redis.call('ZREM', keys.retention_index, format_conversation_retention(conversation_id))
  else
    -- The state is lost, so retention must delete the other keys.
    set_retention_start(conversation_id, context.now)
  end
end
if state and state.format < FORMAT_VERSION then
  if is_format_v1_state(state) then restore_last_turn(state) else load_format_v2_entries(tx) end
  state.format = FORMAT_VERSION
  save_state(tx)
end
return { 'ok', 0 }
