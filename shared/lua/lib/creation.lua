-- Creating a conversation.
-- @include transaction, streams
-- @keys state

-- Sets `tx.state` to that of a new conversation with no budget.
local function init_state(tx, incarnation, asker, responder)
  local state, now = tx.blank_state, context.now
  state.format = FORMAT_VERSION
  state.incarnation = incarnation
  state.asker, state.responder = asker, responder
  state.rounds = -1
  state.opened_at, state.waiting_since, state.updated_at = now, now, now
  tx.state = state
end

-- Adds the participants to the retention index, and compacts each inbox that this transaction created.
-- Call after the first events and before the first `save_state`, since the state's key serves as the scratch key.
local function init_participants(tx)
  for _, recipient in pairs { tx.user, tx.peer } do
    track_user(recipient.user_id, context.now)
    if redis.call('XLEN', recipient.inbox_key) == tx.state.last_seq then
      compact_stream(recipient.inbox_key, keys.state)
    end
  end
end

-- Fills the roles that an erasure vacated. A direct conversation's id derives from both user ids, so an erased user
-- becomes a participant again by sending or receiving a message. This persists only if the state is saved.
local function restore_participants(state, user_id, peer_id)
  if state.asker == '' then state.asker = state.responder == user_id and peer_id or user_id end
  if state.responder == '' then state.responder = state.asker == user_id and peer_id or user_id end
end
