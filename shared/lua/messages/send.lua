#!lua
-- Stores a batch of messages atomically, and skips those that are already stored. The acting user is the sender.
--
-- Input: SendMessages
-- Output: SendReply
-- Errors: not_found, not_participant, free_forbidden, message_id_reused, responder_only, closed, and those of
-- begin_transaction, check_pending_erasures, check_participants, check_correction, check_attachments,
-- check_round_limits, charge_batch_quota and charge_send_quota
--
-- @include creation, quotas, retraction, files, format_v1
-- @keys events, idempotency_keys, retracted_seqs
-- @optimize

-- Checks the sender's right to send `message`, and that its id is unused or is that of the same message.
-- `role` is false if the sender is not a participant, and `packed_receipt` is false if the id is unused.
local function check_sender(role, message, packed_receipt, message_index)
  local receipt = packed_receipt and unpack_receipt(packed_receipt)
  local is_duplicate = receipt and (receipt.digest == message.digest or matches_format_v1_receipt(receipt, message))
  if not role then
    -- A former responder may still retry a message that they stored.
    if is_duplicate then return end
    return context.can_manage and { 'not_participant' } or { 'not_found' }
  end
  if message.is_free and not can_send_free(role) then return { 'free_forbidden' } end
  if receipt and not is_duplicate then return { 'message_id_reused', message_index } end
  if role == ASKER and (message.correction ~= '' or message.invites_reply) then return { 'responder_only' } end
end

-- Checks a message that is not a duplicate against the conversation's state and files.
local function check_new_message(state, message, message_index)
  if message.correction ~= '' or is_closed(state) then
    local err = check_correction(state, message, message_index)
    if err then return err end
  end
  if message.attachments ~= '' then return check_attachments(message.attachments, message_index) end
end

-- Returns the bytes to charge for `message_count` messages that have `content_bytes` of content in total. For a new
-- conversation, it includes its keys and its participants'.
local function estimate_stored_bytes(message_count, content_bytes, is_new_conversation)
  local byte_count = content_bytes + message_count * get_event_overhead(target.conversation_id)
  if is_new_conversation then byte_count = byte_count + 2500 + 6 * (#target.user_id + #target.peer_id) end
  return byte_count
end

-- Appends `message`, after the retraction of the message that it replaces. Returns its packed receipt.
local function store_message(tx, role, message)
  local state = tx.state
  if message.correction ~= '' then
    local correction = unpack_correction(message.correction)
    if flag_retracted(state, correction.seq, true) then append_event(tx, role, correction.retracted_content) end
  end
  local spent_round = apply_round_rule(state, role, message)
  if role == ASKER then
    state.asker_message_count = state.asker_message_count + 1
  else
    state.responder_message_count = state.responder_message_count + 1
  end
  append_event(tx, role, message.content, spent_round)
  state.last_message_seq = state.last_seq
  if message.attachments ~= '' then mark_files_sent(message.attachments, state.last_seq) end

  local packed_receipt = pack_receipt { seq = state.last_seq, created_at = state.updated_at, digest = message.digest }
  redis.call('HSET', keys.idempotency_keys, message.idempotency_key, packed_receipt)
  return packed_receipt
end

-- Adds the conversation and its participants to the retention index, where they may be missing from it.
local function update_retention(tx, is_new_conversation)
  if is_new_conversation then
    init_participants(tx)
    set_retention_start(target.conversation_id, context.now)
  elseif tx.state.erased_seq > 0 then
    for _, recipient in pairs { tx.user, tx.peer } do
      track_user(recipient.user_id, context.now)
    end
  end
  restart_retention(tx)
end

-- Returns the summary for a sender who is no longer a participant, and so may not learn the current state. It has the
-- values that were stored with the latest of `receipts`, or none if that message has been deleted.
local function pack_stored_summary(state, receipts)
  local seq = 0
  for index = 1, #receipts do
    seq = math.max(seq, unpack_receipt(receipts[index]).seq)
  end
  local header = seq > state.erased_seq and get_event_header(state, keys.events, seq)
  return pack_send_summary {
    rounds_left = header and header.rounds_left or -1,
    expires_at = header and header.expires_at or 0,
    previous_last_seq = seq,
  }
end

local quota_error = args.batch_charge > 0 and charge_batch_quota(args.batch_charge)
if quota_error then return quota_error end

local err, tx = begin_transaction()
err = err or check_pending_erasures(tx)
if err then return err end

local is_new_conversation = not tx.state
if is_new_conversation then
  if not args.new_incarnation then return { 'not_found' } end
  init_state(tx, args.new_incarnation, target.user_id, target.peer_id)
elseif args.new_incarnation and tx.state.erased_seq > 0 then
  restore_participants(tx.state, target.user_id, target.peer_id)
end
local state = tx.state
local role = get_role(state, context.user_id)
err = role and check_participants(tx)
if err then return err end

-- `receipts[index]` is false until that message is stored.
local messages, receipts = args.messages, {}
local new_count, billable_count, content_bytes = 0, 0, 0
for index = 1, #messages do
  local message = messages[index]
  local packed_receipt = not is_new_conversation and redis.call('HGET', keys.idempotency_keys, message.idempotency_key)
  err = check_sender(role, message, packed_receipt, index - 1)
  if err then return err end
  receipts[index] = packed_receipt
  if not packed_receipt then
    new_count = new_count + 1
    content_bytes = content_bytes + #message.content
    if not message.is_free then billable_count = billable_count + 1 end
  end
end

-- Nothing is pushed for a former participant, since nothing has checked whom their target names.
if not role then return finish_request(tx.account, pack_stored_summary(state, receipts) .. table.concat(receipts)) end

local previous_last_seq = state.last_seq
if new_count > 0 then
  -- The other participant of this direct conversation has been erased.
  if target.peer_id == '' and is_direct(state) then return { 'closed' } end
  for index = 1, #messages do
    err = not receipts[index] and check_new_message(state, messages[index], index - 1)
    if err then return err end
  end
  err = role == ASKER and billable_count > 0 and check_round_limits(state, billable_count)
  if err then return err end
  local byte_count = estimate_stored_bytes(new_count, content_bytes, is_new_conversation)
  err = charge_send_quota(tx.tenant, tx.account, new_count, byte_count)
  if err then return err end

  -- An earlier conversation that lost its state may have left these keys.
  if is_new_conversation then redis.call('UNLINK', keys.events, keys.idempotency_keys, keys.retracted_seqs) end
  for index = 1, #messages do
    if not receipts[index] then receipts[index] = store_message(tx, role, messages[index]) end
  end
  update_retention(tx, is_new_conversation)
  save_state(tx)
end

local summary = pack_send_summary {
  rounds_left = get_rounds_left(state),
  expires_at = state.expires_at,
  previous_last_seq = previous_last_seq,
}
return build_reply(tx, summary .. table.concat(receipts))
