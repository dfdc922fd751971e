-- Closing a consultation.
-- @include transaction

-- Records when and why the consultation closes. Returns whether its deadline has passed.
local function set_close_reason(state)
  state.reply_invited = false
  if is_closed(state) then
    state.closed_at = state.expires_at
    state.close_reason = state.answered_at > 0 and CLOSE_REASON_EXPIRED or CLOSE_REASON_UNANSWERED
    return true
  end
  state.closed_at = state.updated_at
  state.close_reason = CLOSE_REASON_ENDED
  return false
end

-- Appends the one `closed` event. Its content is `closed_content`, or if the deadline has passed `expired_content`,
-- which names no actor. The caller saves the state.
local function close_conversation(tx, closed_content, expired_content)
  local state = tx.state
  if set_close_reason(state) then
    append_event(tx, NO_ROLE, expired_content)
  else
    append_event(tx, get_acting_role(state), closed_content)
  end
  state.closed_seq = state.last_seq
  restart_retention(tx)
end
