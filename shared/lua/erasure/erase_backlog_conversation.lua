#!lua flags=allow-oom
-- Erases one conversation of the subject user's erasure backlog, and removes the user's id from it. Does nothing to a
-- conversation that is not in the backlog, and retains a consultation in which the user is the responder.
--
-- Input: EraseBacklogConversation
-- Output: whether it erased the conversation
-- Errors: those of begin_transaction and check_participants
--
-- @include erasure, sweep_reply
-- @keys erasures, subject_account, subject_inbox, subject_conversation_list
-- @keys subject_erasure_backlog, subject_latest_erasure

-- Removes a conversation of the backlog that is not erased from the erasure's count.
local function decrement_conversation_count()
  local erasure_key = redis.call('GET', keys.subject_latest_erasure)
  local packed_erasure = erasure_key and redis.call('HGET', keys.erasures, erasure_key)
  if not packed_erasure then return end
  local erasure = unpack_erasure(packed_erasure)
  erasure.conversation_count = math.max(erasure.conversation_count - 1, 0)
  redis.call('HSET', keys.erasures, erasure_key, pack_erasure(erasure))
end

local err, tx = begin_transaction()
err = err or check_participants(tx)
if err then return err end

local state = tx.state
local role = state and get_role(state, args.user_id)
local packed_account = redis.call('GET', keys.subject_account)
if redis.call('ZREM', keys.subject_erasure_backlog, target.conversation_id) == 0 then
  if not role then
    -- If an earlier attempt erased the conversation, the user is no participant but has its events in their inbox.
    tx.subject = add_recipient(
      tx, args.user_id, keys.subject_inbox, keys.subject_conversation_list, keys.subject_account, packed_account
    )
  end
  return build_unchanged_reply(tx)
end

if role == RESPONDER and not is_direct(state) then
  redis.call('ZADD', keys.subject_conversation_list, 'NX', get_list_score(state), target.conversation_id)
  decrement_conversation_count()
  return { 'ok', 0 }
end

if role then
  -- The archive retains the events that follow an `erased` event which is not older than the request.
  state.updated_at = math.max(state.updated_at, unpack_account(packed_account or '').erasure_requested_at)
  erase_conversation(tx, args.contents)
  if role == ASKER then state.asker = '' else state.responder = '' end
  save_state(tx)
else
  if not state then erase_orphaned_keys() end
  decrement_conversation_count()
end
redis.call('ZREM', keys.subject_conversation_list, target.conversation_id)
return build_reply(tx, role and 1 or 0)
