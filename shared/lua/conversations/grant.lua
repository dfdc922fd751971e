#!lua
-- Adds rounds or time to a consultation, once for each grant id.
--
-- Input: GrantRounds
-- Output: ConversationSnapshot
-- Errors: direct_conversation, grant_forbidden, id_reused, closed, grant_ids_lost, grant_limit, terms_limit, and those
-- of begin_authorized_transaction
--
-- @include transaction, idempotency

-- Far above any real use, and within what the stored fields and RFC 3339 can represent.
local MAX_ROUNDS = 1e9
local MAX_TTL_SECONDS = 100 * 366 * 86400

-- Each responder has their own grant ids. The first one's key omits the user id, as it did in format 1.
local function select_idempotency_key(state)
  if context.can_manage or state.assignment_count == 0 then return args.idempotency_key end
  local first_assignment = unpack_assignment_record(unpack_list_item(state.past_assignments).packed)
  if first_assignment.responder == context.user_id then return args.idempotency_key end
  return args.later_responder_key
end

local err, tx = begin_authorized_transaction()
if err then return err end
local state, amounts = tx.state, args.amounts
if is_direct(state) then return { 'direct_conversation' } end
if not can_grant(state, amounts.extend_seconds) then return { 'grant_forbidden' } end

local idempotency_key = select_idempotency_key(state)
local packed_amounts = pack_grant_amounts(amounts)
local recorded_amounts = get_recorded_request(idempotency_key)
if recorded_amounts == packed_amounts then return build_reply(tx, get_snapshot(tx)) end
if recorded_amounts then return { 'id_reused' } end
if is_closed(state) then return { 'closed' } end
if has_lost_idempotency_keys(state) then return { 'grant_ids_lost' } end

if not context.can_manage then
  local grant_limit = tx.tenant.responder_grant_limit
  state.responder_granted_rounds = state.responder_granted_rounds + amounts.rounds
  if state.responder_granted_rounds > grant_limit then return { 'grant_limit', grant_limit } end
end
local new_rounds = state.rounds + amounts.rounds
local new_ttl_seconds = state.ttl_seconds + amounts.extend_seconds
if new_rounds > MAX_ROUNDS or new_ttl_seconds > MAX_TTL_SECONDS then return { 'terms_limit' } end

local has_budget = state.rounds >= 0
if has_budget then state.rounds = new_rounds end
state.ttl_seconds = new_ttl_seconds
update_deadline(state)
append_event(tx, get_acting_role(state), args.content)
record_request(state, idempotency_key, packed_amounts)
save_state(tx)
return build_reply(tx, get_snapshot(tx))
