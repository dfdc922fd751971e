#!lua flags=no-writes
-- Checks whether the acting user's erasure must wait for the bucket.
--
-- Input: HasPendingDeletions
-- Output: whether the user owns a deletion that is not final, or a queued one has no known owner
-- Errors: those of begin_request
--
-- @include request
-- @keys deletion_queue, deletion_records, deletions_by_owner

-- The sweep has just processed the queue, so it holds only the members that failed.
local SAMPLE_SIZE = 500

local err = begin_request()
if err then return err end

local min, max = '[' .. context.user_id .. '\0', '(' .. context.user_id .. '\1'
if redis.call('ZRANGE', keys.deletions_by_owner, min, max, 'BYLEX', 'LIMIT', 0, 1)[1] then return { 'ok', 1 } end
for _, member in ipairs(redis.call('SRANDMEMBER', keys.deletion_queue, SAMPLE_SIZE)) do
  if not redis.call('HGET', keys.deletion_records, member) then return { 'ok', 1 } end
end
return { 'ok', 0 }
