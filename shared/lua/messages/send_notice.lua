#!lua
-- Appends a notice, once for each notice id.
--
-- Input: SendNotice
-- Output: ReceiptReply
-- Errors: closed, and those of begin_authorized_transaction and build_duplicate_reply
--
-- @include transaction, idempotency
local err, tx = begin_authorized_transaction()
if err then return err end

local recorded_receipt = get_recorded_request(args.idempotency_key)
if recorded_receipt then return build_duplicate_reply(tx, recorded_receipt, args.digest) end
if is_erased_consultation(tx.state) then return { 'closed' } end
return store_with_receipt(tx, NO_ROLE, args.content, args.idempotency_key, args.digest)
