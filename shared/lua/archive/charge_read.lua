#!lua flags=allow-oom
-- Charges a read of the archive to the acting user's read quota.
--
-- Input: ChargeArchiveRead
-- Output: none
-- Errors: those of begin_read_request
--
-- @include quotas
local err, _, account = begin_read_request()
if err then return err end

charge_read_quota(account, args.item_count, args.byte_count)
return finish_request(account, 0)
