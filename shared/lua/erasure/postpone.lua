#!lua flags=allow-oom
-- Moves an erasure that waits for the bucket behind the other unfinished ones, so that it cannot keep them out of the
-- sweep's batch.
--
-- Input: PostponeErasure
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys unfinished_erasures
local err = begin_request()
if err then return err end

redis.call('ZADD', keys.unfinished_erasures, 'XX', context.now, args.erasure_key)
return { 'ok', 0 }
