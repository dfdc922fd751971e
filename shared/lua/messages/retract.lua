#!lua flags=allow-oom
-- Retracts a message, a notice or a note, and may void the round that it spent. Rust has checked the event's kind, the
-- acting user's right to retract it, and for a void that it spent a round.
--
-- Input: RetractMessage
-- Output: none
-- Errors: event_changed, direct_conversation, closed, and those of begin_authorized_transaction
--
-- @include retraction, idempotency
-- @keys events
local err, tx = begin_authorized_transaction()
if err then return err end
local state, void = tx.state, args.void

local header = args.seq > state.erased_seq and get_event_header(state, keys.events, args.seq)
if header and header.created_at ~= args.created_at then return { 'event_changed' } end
if void then
  if is_direct(state) then return { 'direct_conversation' } end
  if get_recorded_request(void.idempotency_key) then return build_reply(tx, 0) end
  if not header or (is_closed(state) and not context.can_manage) then return { 'closed' } end
  void_round(state, void)
  record_request(state, void.idempotency_key, '1')
end

-- Voiding an answer that is already retracted appends a second event, which reports the void.
local is_newly_retracted = header and flag_retracted(state, args.seq, args.is_message)
if is_newly_retracted or void then
  local role = args.is_anonymous and NO_ROLE or get_acting_role(state)
  append_event(tx, role, args.content, false, void and args.seq)
  restart_retention(tx)
  save_state(tx)
end
return build_reply(tx, 0)
