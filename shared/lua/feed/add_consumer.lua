#!lua flags=allow-oom
-- Registers a consumer of every tenant's feed. One that is already registered keeps its start. This is a script so that
-- it also works when Redis is out of memory.
--
-- Input: AddConsumer
-- Output: none
-- Errors: none
--
-- @keys consumers
redis.call('HSETNX', keys.consumers, args.consumer, args.start_id)
return { 'ok', 0 }
