#!lua flags=allow-oom
-- Decides whether the other participant is sent a typing indicator: they must have sockets, the conversation must be
-- open, and the acting user's last indicator must be at least MIN_TYPING_INTERVAL_MS old. Writes no event.
--
-- Input: RecordTyping
-- Output: TypingRecipient, or false if nothing is to be sent
-- Errors: not_participant, and those of begin_authorized_transaction
--
-- @include transaction, request, conversation, rounds, sockets
-- @keys state
local MIN_TYPING_INTERVAL_MS = 3000

local err, tx = begin_authorized_transaction()
if err then return err end
local role = get_role(tx.state, context.user_id)
if not role then return { 'not_participant' } end

-- `tx.state` has an advanced `updated_at`, which typing must not store.
local stored_state = unpack_state(tx.packed_state)
local typed_at = role == ASKER and stored_state.asker_typed_at or stored_state.responder_typed_at
local is_allowed = tx.peer and not is_closed(tx.state) and context.now >= typed_at + MIN_TYPING_INTERVAL_MS
local subscribers = is_allowed and get_subscribers(tx.tenant, tx.peer.packed_account)
if not subscribers then return finish_request(tx.account, false) end

if role == ASKER then stored_state.asker_typed_at = context.now else stored_state.responder_typed_at = context.now end
redis.call('SET', keys.state, pack_state(stored_state))
return finish_request(tx.account, encode_typing_recipient { user_id = tx.peer.user_id, subscribers = subscribers })
