-- The round rule. No other file knows it. A message is billable unless it is free.
-- @include deadline

-- Returns -1 if there is no budget.
local function get_rounds_left(state)
  return state.rounds < 0 and -1 or state.rounds - state.rounds_used
end

-- Returns an error unless the asker may send `billable_count` messages. The responder has no such limits.
local function check_round_limits(state, billable_count)
  if get_rounds_left(state) == 0 and not state.reply_invited then return { 'rounds_exhausted', state.rounds } end
  local turn_limit = state.messages_per_turn
  if turn_limit > 0 and state.turn_message_count + billable_count > turn_limit then
    return { 'turn_full', turn_limit }
  end
end

-- Whether the responder's next billable message spends a round. One that follows the asker's does, unless all of that
-- turn was invited. Even then a first answer does, or the consultation would stay unanswered and so refundable.
local function is_round_due(state)
  if state.last_sender_role ~= ASKER then return false end
  if not state.is_turn_invited then return true end
  return state.answered_at == 0 and get_rounds_left(state) ~= 0
end

-- Applies a message to the state, just before its event is appended. Returns whether it spends a round.
local function apply_round_rule(state, role, message)
  if role == RESPONDER then state.turn_message_count, state.reply_invited = 0, message.invites_reply end
  if message.is_free then return false end

  local starts_turn = state.last_sender_role ~= role
  local spends_round = role == RESPONDER and is_round_due(state)
  if role == ASKER then
    state.turn_message_count = state.turn_message_count + 1
    state.is_turn_invited = state.reply_invited and (starts_turn or state.is_turn_invited)
  else
    state.last_answer_seq = state.last_seq + 1
  end
  if spends_round then state.rounds_used = state.rounds_used + 1 end
  if spends_round and state.answered_at == 0 then
    state.answered_at = state.updated_at
    update_deadline(state)
  end
  if starts_turn then state.last_sender_role, state.waiting_since = role, state.updated_at end
  return spends_round
end

-- Returns the round that an answer spent. `void` is a `RoundVoid`.
local function void_round(state, void)
  state.rounds_used = state.rounds_used - 1
  if state.rounds_used == 0 then state.answered_at = 0 end
  if state.closed_seq > 0 then
    state.late_void_count = state.late_void_count + 1
    return
  end
  -- If no answer remains after the question, it waits again, and its next answer spends a round.
  if state.last_answer_seq <= void.last_withdrawn_seq then
    state.last_sender_role, state.waiting_since, state.is_turn_invited = ASKER, void.question_at, false
    state.last_answer_seq = void.previous_answer_seq
  end
  -- The deadline for a first answer applies again. If it has passed, the consultation closes now, not in the past.
  if state.rounds_used == 0 and not is_closed(state) then
    update_deadline(state)
    state.expires_at = math.max(state.expires_at, state.updated_at)
  end
end
