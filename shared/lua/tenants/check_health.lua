#!lua flags=allow-oom
-- Uses the engine features that all other scripts need: script flags, `struct` and declared keys. It changes nothing.
--
-- Input: CheckHealth
-- Output: none
-- Errors: none
--
-- @keys health_check
redis.call('GET', keys.health_check)
local value = struct.unpack('>I6', struct.pack('>I6', 1))
return { 'ok', value }
