#!lua flags=allow-oom
-- Unregisters a consumer, so that retention stops waiting for it.
--
-- Input: RemoveConsumer
-- Output: none
-- Errors: none
--
-- @keys consumers
redis.call('HDEL', keys.consumers, args.consumer)
return { 'ok', 0 }
