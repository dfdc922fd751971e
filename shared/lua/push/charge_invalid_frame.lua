#!lua flags=allow-oom
-- Charges a frame that failed validation to the acting user's read quota, as one request.
--
-- Input: ChargeInvalidFrame
-- Output: nothing
-- Errors: those of begin_read_request
--
-- @include request, quotas
local err, _, account = begin_read_request()
if err then return err end

charge_read_quota(account, 0, 0)
return finish_request(account, 0)
