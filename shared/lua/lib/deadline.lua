-- A consultation's deadline, which the two terms `ttl_seconds` and `answer_within_seconds` define.
-- @include conversation

-- Call when a consultation opens, when its terms change, and when `answered_at` changes.
local function update_deadline(state)
  if is_direct(state) then return end
  if state.answer_within_seconds == 0 then
    state.expires_at = state.opened_at + state.ttl_seconds * SECOND_MS
  elseif state.answered_at == 0 then
    state.expires_at = state.opened_at + state.answer_within_seconds * SECOND_MS
  else
    state.expires_at = state.answered_at + state.ttl_seconds * SECOND_MS
  end
end

-- True if the conversation has a `closed` event, or its deadline has passed.
local function is_closed(state)
  return state.closed_seq > 0 or (state.updated_at >= state.expires_at and not is_direct(state))
end
