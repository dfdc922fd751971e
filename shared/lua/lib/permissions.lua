-- The permissions that depend on a conversation's state. `can_read_all` and `can_manage` come from the token's role.
-- @include conversation

-- `state` is false if the conversation does not exist.
local function can_read(state)
  return state and (context.can_read_all or get_role(state, context.user_id))
end

-- `state` is false if the conversation does not exist.
local function can_write(state)
  return state and (context.can_manage or get_role(state, context.user_id))
end

local function can_send_free(role)
  return role == RESPONDER or context.can_manage
end

local function can_grant(state, extend_seconds)
  if context.can_manage then return true end
  return get_role(state, context.user_id) == RESPONDER and extend_seconds == 0
end

-- Returns the role that the acting user's event is attributed to. An admin's has none, even if they are a participant.
local function get_acting_role(state)
  if context.can_manage then return NO_ROLE end
  return get_role(state, context.user_id) or NO_ROLE
end
