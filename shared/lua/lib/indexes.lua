-- The data that derives from the state of the target, if it is an open consultation: its timers and its members of the
-- tenant's indexes. An index is a lexicographic range of one sorted set.
-- @include rounds
-- @keys timers, indexes

-- Whether the next move is the responder's. It is not while they wait for a reply that they have invited.
local function needs_answer(state)
  local awaits_invited_reply = state.reply_invited and state.turn_message_count == 0
  return state.last_sender_role == ASKER and not awaits_invited_reply
end

local function pack_waiting_entry(state)
  return pack_index_entry { since = state.waiting_since, conversation_id = target.conversation_id }
end

-- Returns the time at which the sweep must close the consultation, its member of the tenant's waiting index, and its
-- member of its assignee's index, which is a queue's or a responder's. Each is nil where it does not apply.
local function get_index_entries(state)
  if is_direct(state) or state.closed_seq > 0 then return end
  -- A handler whose clock is ahead of the sweep's may already have seen the deadline pass.
  local deadline = is_closed(state) and 0 or state.expires_at
  local is_waiting = needs_answer(state)
  local is_queued = state.responder == ''
  if not is_waiting and not is_queued then return deadline end

  local entry = pack_waiting_entry(state)
  if is_queued then
    return deadline, is_waiting and format_waiting_member(entry) or nil, format_queue_member(state.queue, entry)
  end
  return deadline, format_waiting_member(entry), format_responder_member(state.responder, entry)
end

-- Either member may be falsy. One command for both costs much less than two.
local function remove_index_members(first, second)
  if first and second then
    redis.call('ZREM', keys.indexes, first, second)
  elseif first or second then
    redis.call('ZREM', keys.indexes, first or second)
  end
end

-- As `remove_index_members`.
local function add_index_members(first, second)
  if first and second then
    redis.call('ZADD', keys.indexes, '0', first, '0', second)
  elseif first or second then
    redis.call('ZADD', keys.indexes, '0', first or second)
  end
end

-- Sets a consultation's timers for `deadline`, or removes them if it is nil.
local function update_timers(state, deadline)
  local deadline_timer = format_deadline_timer(target.conversation_id)
  if not deadline then
    redis.call('ZREM', keys.timers, deadline_timer, format_reminder_timer(target.conversation_id))
    return
  end
  redis.call('ZADD', keys.timers, deadline, deadline_timer)
  if state.remind_before_seconds > 0 then
    local remind_at = math.max(deadline - state.remind_before_seconds * SECOND_MS, 0)
    redis.call('ZADD', keys.timers, remind_at, format_reminder_timer(target.conversation_id))
  end
end

-- Applies the difference between the entries that `tx.state` implies and those that the transaction loaded.
local function update_indexes(tx)
  local state = tx.state
  local deadline, waiting_member, assignee_member = get_index_entries(state)
  if waiting_member ~= tx.stored_waiting_member or assignee_member ~= tx.stored_assignee_member then
    remove_index_members(tx.stored_waiting_member, tx.stored_assignee_member)
    add_index_members(waiting_member, assignee_member)
  end
  if deadline == tx.stored_deadline then return end

  -- A consultation is in the open index exactly while it has a deadline.
  local entry = pack_index_entry { since = state.opened_at, conversation_id = target.conversation_id }
  if not deadline then remove_index_members(format_open_member(entry)) end
  if not tx.stored_deadline then add_index_members(format_open_member(entry)) end
  update_timers(state, deadline)
end

-- Returns up to `count` packed entries of the index `prefix`, after `after_entry`, which is '' for its start.
local function get_index_page(prefix, after_entry, count)
  local min_member = '(' .. prefix .. after_entry
  local max_member = '(' .. prefix .. '\255'
  local entries = {}
  for index, member in ipairs(redis.call('ZRANGE', keys.indexes, min_member, max_member, 'BYLEX', 'LIMIT', 0, count)) do
    entries[index] = member:sub(#prefix + 1)
  end
  return entries
end
