#!lua flags=allow-oom
-- Records the last feed entry that a consumer has processed.
--
-- Input: CommitOffset
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys offsets
local err = begin_request()
if err then return err end

redis.call('HSET', keys.offsets, args.consumer, args.entry_id)
return { 'ok', 0 }
