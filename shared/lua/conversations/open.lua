#!lua
-- Opens a consultation. The target's user is the asker, and its peer the responder.
--
-- Input: OpenConversation
-- Output: OpenReply
-- Errors: conversation_id_reused, and those of begin_transaction
--
-- @include creation
-- @keys events, idempotency_keys, retention_index
local err, tx = begin_transaction()
if err then return err end

if tx.state then
  if tx.state.open_digest ~= args.digest or tx.state.erased_seq > 0 then return { 'conversation_id_reused' } end
  -- An earlier attempt of this request, whose reply was lost, passed the same incarnation.
  local is_created = tx.state.incarnation == args.incarnation
  return build_reply(tx, encode_open_reply { is_created = is_created, snapshot = get_snapshot(tx) })
end
-- If these keys exist, the state was lost, and opening the id again would refill a spent budget.
if redis.call('EXISTS', keys.events, keys.idempotency_keys) > 0 then return { 'conversation_id_reused' } end

-- An earlier conversation that lost its state may have left this member, for which retention would purge the new one.
redis.call('ZREM', keys.retention_index, format_conversation_retention(target.conversation_id))

init_state(tx, args.incarnation, target.user_id, target.peer_id)
local state, tenant = tx.state, tx.tenant
state.open_digest = args.digest
state.queue = args.queue
state.rounds = args.rounds or tenant.rounds
state.ttl_seconds = args.ttl_seconds or tenant.ttl_seconds
state.answer_within_seconds = args.answer_within_seconds or tenant.answer_within_seconds
state.messages_per_turn = args.messages_per_turn or tenant.messages_per_turn
state.remind_before_seconds = args.remind_before_seconds or tenant.remind_before_seconds
update_deadline(state)

append_event(tx, NO_ROLE, args.content)
init_participants(tx)
save_state(tx)
return build_reply(tx, encode_open_reply { is_created = true, snapshot = get_snapshot(tx) })
