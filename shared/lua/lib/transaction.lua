-- Writing events to one conversation. A script begins a transaction, runs its checks, appends events, saves the state
-- and builds the reply, in that order, because Redis cannot roll back. src/service/transaction.rs is the calling side.
--
-- A transaction, `tx`, has:
--   tenant, account            as `authorize_request` returns them
--   state                      the unpacked state, or false if the conversation does not exist
--   blank_state                if it does not exist, a state with the defaults
--   packed_state               the state as it was last read or saved
--   packed_peer_account        the account of the target's peer, or false
--   stored_deadline, stored_waiting_member, stored_assignee_member   the loaded state's entries; see indexes.lua
--   user, peer                 the recipients that the target names; a participant who is acting is `user`
--   subject                    a third recipient, which only a reassignment adds
--   push_events                the events appended so far, if any recipient has sockets
-- @include request, retention, fencing, permissions, rounds, events, indexes, sockets, format_v1
-- @keys tenant, feed, state, events
-- @keys account, inbox, conversation_list, peer_account, peer_inbox, peer_conversation_list

-- Returns a recipient of the transaction's events, or nil for a vacant role. Its `packed_account` is falsy unless the
-- user has sockets.
local function add_recipient(tx, user_id, inbox_key, list_key, account_key, packed_account)
  if user_id == '' then return end
  local is_subscribed = has_sockets(packed_account)
  if is_subscribed then tx.push_events = tx.push_events or {} end
  return {
    user_id = user_id,
    inbox_key = inbox_key,
    list_key = list_key,
    account_key = account_key,
    packed_account = is_subscribed and packed_account,
    new_entry_id = '',
  }
end

-- Authorizes the request and loads the state as it is stored. Returns an error, or nil and the transaction.
-- Errors: those of `authorize_request`, stale_attempt
local function load_transaction()
  local values = redis.call('MGET', keys.tenant, keys.account, keys.state, keys.peer_account)
  local packed_account, packed_state, packed_peer_account = values[2], values[3], values[4]
  local err, tenant, account = authorize_request(values[1], packed_account)
  if err then return err end

  local state_or_blank = unpack_state(packed_state or '')
  local state = packed_state and state_or_blank
  local tx = {
    tenant = tenant,
    account = account,
    state = state,
    blank_state = state_or_blank,
    packed_state = packed_state,
    packed_peer_account = packed_peer_account,
    stored_deadline = nil, stored_waiting_member = nil, stored_assignee_member = nil,
    user = nil, peer = nil, subject = nil, push_events = nil,
  }
  if state and state.format == FORMAT_VERSION then
    tx.stored_deadline, tx.stored_waiting_member, tx.stored_assignee_member = get_index_entries(state)
  end
  tx.user = add_recipient(tx, target.user_id, keys.inbox, keys.conversation_list, keys.account, packed_account)
  tx.peer = add_recipient(
    tx, target.peer_id, keys.peer_inbox, keys.peer_conversation_list, keys.peer_account, packed_peer_account
  )
  return check_fencing_token(tenant, state and state.updated_at or 0), tx
end

-- As `load_transaction`, and advances `state.updated_at` to the current time. It never goes back.
-- Further errors: tenant_idle, outdated_format
local function begin_transaction()
  local err, tx = load_transaction()
  if err then return err end
  if tx.tenant.activity_epoch % 2 == 0 then return { 'tenant_idle', tx.tenant.activity_epoch } end
  if not tx.state then return nil, tx end
  if tx.state.format < FORMAT_VERSION then return { 'outdated_format' } end
  if context.now > tx.state.updated_at then tx.state.updated_at = context.now end
  return nil, tx
end

-- A script must be given its keys, so the caller names the participants in advance. If `target` names others than the
-- state does, this returns an error with the state, from which the caller corrects `target` and retries.
local function check_participants(tx)
  local state = tx.state
  if not state then return end
  if target.user_id == state.asker and target.peer_id == state.responder then return end
  if target.user_id == state.responder and target.peer_id == state.asker then return end
  return { 'participant_mismatch', tx.packed_state }
end

-- If a participant's erasure is pending, the sweep could erase what this write stores, after a round was spent or a
-- payment taken for it. On this error the caller applies the erasure to the conversation, and retries.
local function check_pending_erasures(tx)
  if target.are_erasures_applied then return end
  -- Testing the time's first byte, which is non-zero for any time after 2004, saves unpacking the account.
  local peer_account = tx.packed_peer_account
  local is_peer_pending = peer_account and (peer_account:byte(ERASURE_REQUESTED_AT_OFFSET + 1) or 0) > 0
  if is_peer_pending or tx.account.erasure_requested_at > 0 then return { 'erasure_pending' } end
end

-- As `begin_transaction`, for a conversation that must exist and that the acting user must be allowed to write to.
-- Both failures are `not_found`, so that an outsider cannot tell whether the id exists.
-- Further errors: not_found, participant_mismatch, erasure_pending
local function begin_authorized_transaction()
  local err, tx = begin_transaction()
  if err then return err end
  if not can_write(tx.state) then return { 'not_found' } end
  if target.incarnation > 0 and target.incarnation ~= tx.state.incarnation then return { 'not_found' } end
  return check_participants(tx) or check_pending_erasures(tx), tx
end

-- Increments `state.last_seq`, and returns the encoded event with that seq.
local function encode_next_event(state, role, content, spent_round)
  state.last_seq = state.last_seq + 1
  local header = {
    asker_message_count = state.asker_message_count,
    responder_message_count = state.responder_message_count,
    seq = state.last_seq,
    created_at = state.updated_at,
    rounds_left = get_rounds_left(state),
    expires_at = state.expires_at,
    role = role,
    reply_invited = state.reply_invited and not is_closed(state),
    spent_round = spent_round,
  }
  return encode_event(header, content)
end

-- Stores an event once, and adds a pointer to it to each recipient's inbox and to the feed.
-- `voided_seq` is the answer whose round the event voids, if any.
local function append_event(tx, role, content, spent_round, voided_seq)
  local state = tx.state
  local event = encode_next_event(state, role, content, spent_round)
  local pointer = pack_pointer {
    incarnation = state.incarnation,
    seq = state.last_seq,
    created_at = state.updated_at,
    size = #event,
    conversation_id = target.conversation_id,
  }

  redis.call('RPUSH', keys.events, event)
  for _, recipient in pairs { tx.user, tx.peer, tx.subject } do
    recipient.new_entry_id = redis.call('XADD', recipient.inbox_key, '*', '', pointer)
  end
  if voided_seq or (spent_round and not is_direct(state)) then
    pointer = pointer .. pack_round_change { answer_seq = voided_seq or state.last_seq }
  end
  state.last_feed_entry = redis.call('XADD', keys.feed, '*', '', pointer)
  if tx.push_events then tx.push_events[#tx.push_events + 1] = event end
end

-- Restarts a closed conversation's retention. Call after appending an event that clients and the backend must receive,
-- or the conversation could be purged first.
local function restart_retention(tx)
  if tx.state.closed_seq > 0 then set_retention_start(target.conversation_id, tx.state.updated_at) end
end

-- Returns the conversation's score in a user's list: its position in the feed, negated once it is closed.
local function get_list_score(state)
  local entry_id = state.last_feed_entry
  local is_open = state.closed_seq == 0
  -- Nearly every id has a one-digit sequence number. Splicing that costs Redis much less than parsing and formatting.
  if is_open and #entry_id == #'1800000000000-0' then return entry_id:sub(1, -3) .. '00' .. entry_id:sub(-1) end
  local milliseconds, sequence = entry_id:match('(%d+)-(%d+)')
  local position = milliseconds * 1000 + sequence
  return ('%d'):format(is_open and position or -position)
end

-- Writes the state, and updates what derives from it: the indexes, the timers and the recipients' lists.
local function save_state(tx)
  local list_score = get_list_score(tx.state)
  update_indexes(tx)
  tx.packed_state = pack_state(tx.state)
  if tx.account.is_dirty then
    tx.account.is_dirty = false
    redis.call('MSET', keys.state, tx.packed_state, keys.account, pack_account(tx.account))
  else
    redis.call('SET', keys.state, tx.packed_state)
  end
  for _, recipient in pairs { tx.user, tx.peer, tx.subject } do
    redis.call('ZADD', recipient.list_key, list_score, target.conversation_id)
    if recipient.packed_account and recipient.new_entry_id ~= '' then
      set_last_inbox_entry(recipient.account_key, recipient.new_entry_id)
    end
  end
end

-- Returns the success reply for `result`. Every successful write ends here, even a duplicate that stored nothing. If a
-- recipient has sockets, the `PushPayload` follows the result, as one flat list, which costs less than packing it.
local function build_reply(tx, result)
  local reply = finish_request(tx.account, result)
  if not (tx.push_events and tx.packed_state) then return reply end

  reply = { 'push', result, tx.tenant.single_login, tx.packed_state, #tx.push_events, unpack(tx.push_events) }
  for _, recipient in pairs { tx.user, tx.peer, tx.subject } do
    if recipient.packed_account then
      local length = #reply
      reply[length + 1] = recipient.user_id
      reply[length + 2] = recipient.packed_account
      reply[length + 3] = recipient.new_entry_id
    end
  end
  return reply
end

-- Returns a `ConversationSnapshot`.
local function get_snapshot(tx)
  return encode_snapshot { state = tx.packed_state, first_event = get_first_event(tx.state, keys.events) }
end
