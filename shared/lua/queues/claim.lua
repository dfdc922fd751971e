#!lua
-- Assigns a queued consultation to the acting user, once for each claim id. The target names the participants that it
-- will have: the acting user, and as the peer its asker.
--
-- Input: ClaimConversation
-- Output: ConversationSnapshot, or false if the caller must find another candidate
-- Errors: id_reused, not_found, and those of begin_transaction and check_pending_erasures
--
-- @include assignment
-- @keys claims, timers
local CLAIM_TTL_MS = DAY_MS

local function is_claimable(state)
  if not state or state.incarnation ~= target.incarnation or is_closed(state) then return false end
  local is_queued = state.responder == '' and state.queue == args.queue
  return is_queued and state.asker == target.peer_id and state.asker ~= context.user_id
end

local err, tx = begin_transaction()
if err then return err end
local state = tx.state

local packed_claim = redis.call('HGET', keys.claims, args.claim_key)
if packed_claim then
  local claim = unpack_claim_record(packed_claim)
  if claim.digest ~= args.digest then return { 'id_reused' } end
  -- A concurrent attempt has claimed another consultation, which the caller's next lookup finds.
  if claim.conversation_id ~= target.conversation_id then return { 'ok', false } end
  if not can_write(state) or state.incarnation ~= claim.incarnation then return { 'not_found' } end
  return build_reply(tx, get_snapshot(tx))
end
if not is_claimable(state) then return { 'ok', false } end
err = check_pending_erasures(tx)
if err then return err end

set_responder(state, context.user_id)
append_event(tx, NO_ROLE, args.content)
save_state(tx)
track_user(context.user_id, context.now)

local claim = { digest = args.digest, incarnation = state.incarnation, conversation_id = target.conversation_id }
redis.call('HSET', keys.claims, args.claim_key, pack_claim_record(claim))
redis.call('ZADD', keys.timers, context.now + CLAIM_TTL_MS, format_claim_timer(args.claim_key))
return build_reply(tx, get_snapshot(tx))
