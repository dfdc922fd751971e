#!lua
-- Assigns a consultation to another responder, who is the subject, or to a queue.
--
-- Input: AssignConversation
-- Output: ConversationSnapshot
-- Errors: direct_conversation, id_reused, closed, asker_as_responder, assignment_changed, assignment_limit, and those
-- of begin_authorized_transaction
--
-- @include assignment, idempotency
-- @keys subject_account, subject_inbox, subject_conversation_list
local MAX_ASSIGNMENTS = 50

local err, tx = begin_authorized_transaction()
if err then return err end
local state = tx.state
if is_direct(state) then return { 'direct_conversation' } end

local recorded_digest = get_recorded_request(args.idempotency_key)
if recorded_digest == args.digest then
  -- This retry does not have the former responder's keys, so the sweep resyncs their sockets.
  if args.replaces ~= '' then schedule_resync(args.replaces, context.now) end
  return build_reply(tx, get_snapshot(tx))
end
if recorded_digest then return { 'id_reused' } end
if is_closed(state) then return { 'closed' } end
if args.responder == state.asker then return { 'asker_as_responder' } end
if args.replaces ~= state.responder then return { 'assignment_changed' } end
if state.assignment_count >= MAX_ASSIGNMENTS then return { 'assignment_limit', MAX_ASSIGNMENTS } end

local former_responder = state.responder
set_responder(state, args.responder)
if args.queue ~= '' then state.queue = args.queue end

local packed_account = redis.call('GET', keys.subject_account)
tx.subject = add_recipient(
  tx, state.responder, keys.subject_inbox, keys.subject_conversation_list, keys.subject_account, packed_account
)
append_event(tx, NO_ROLE, args.content)
record_request(state, args.idempotency_key, args.digest)
save_state(tx)
for _, recipient in pairs { tx.user, tx.peer, tx.subject } do
  if recipient.user_id == former_responder then redis.call('ZREM', recipient.list_key, target.conversation_id) end
  track_user(recipient.user_id, context.now)
end
return build_reply(tx, get_snapshot(tx))
