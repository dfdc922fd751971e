-- Predicates on a conversation's state.

-- Returns ASKER, RESPONDER or false. A vacant role has the id '', which matches no user.
local function get_role(state, user_id)
  if user_id == '' then return false end
  if user_id == state.asker then return ASKER end
  return user_id == state.responder and RESPONDER
end

-- A direct conversation has no budget and no deadline. Every other conversation is a consultation.
local function is_direct(state)
  return state.ttl_seconds == 0
end

-- Erasure is final for a consultation. A direct conversation can continue after it.
local function is_erased_consultation(state)
  return state.erased_seq > 0 and not is_direct(state)
end
