#!lua
-- Appends a note, once for each note id. The asker's inbox gets it too; Rust masks it when it is read.
--
-- Input: SendNote
-- Output: ReceiptReply
-- Errors: direct_conversation, note_forbidden, closed, and those of begin_authorized_transaction,
-- charge_batch_quota, build_duplicate_reply and charge_send_quota
--
-- @include transaction, idempotency, quotas
local quota_error = args.batch_charge > 0 and charge_batch_quota(args.batch_charge)
if quota_error then return quota_error end

local err, tx = begin_authorized_transaction()
if err then return err end
local role = get_acting_role(tx.state)
if is_direct(tx.state) then return { 'direct_conversation' } end
if role == ASKER then return { 'note_forbidden' } end

local recorded_receipt = get_recorded_request(args.idempotency_key)
if recorded_receipt then return build_duplicate_reply(tx, recorded_receipt, args.digest) end
if is_erased_consultation(tx.state) then return { 'closed' } end
err = charge_send_quota(tx.tenant, tx.account, 1, #args.content + get_event_overhead(target.conversation_id))
if err then return err end
return store_with_receipt(tx, role, args.content, args.idempotency_key, args.digest)
