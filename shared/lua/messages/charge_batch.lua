#!lua
-- Charges a large batch to the acting user's batch quota. A batch that exceeds the quota is never sent to Redis.
--
-- Input: ChargeBatch
-- Output: none
-- Errors: those of charge_batch_quota
--
-- @include quotas
return charge_batch_quota(args.byte_count) or { 'ok', 0 }
