#!lua flags=allow-oom
-- Raises an erasure's count after the archive has erased conversations that only it held. It takes the new total, so
-- that a retry adds nothing.
--
-- Input: RaiseErasureCount
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys erasures
local err = begin_request()
if err then return err end

local packed_erasure = redis.call('HGET', keys.erasures, args.erasure_key)
if packed_erasure then
  local erasure = unpack_erasure(packed_erasure)
  erasure.conversation_count = math.max(erasure.conversation_count, args.conversation_count)
  redis.call('HSET', keys.erasures, args.erasure_key, pack_erasure(erasure))
end
return { 'ok', 0 }
