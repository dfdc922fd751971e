#!lua flags=allow-oom
-- Deletes one batch of the feed entries that are past retention and that every consumer has processed.
--
-- Input: TrimFeed
-- Output: the number of entries deleted
-- Errors: those of begin_request
--
-- @include request, streams
-- @keys feed, tombstones
local err, tenant = begin_request()
if err then return err end

local cutoff = get_purge_cutoff(tenant, context.now, args.eviction_cutoff)
local deleted_count = trim_stream(keys.feed, args.consumed_through_id, cutoff)

-- A tombstone's copy is deleted with its entry.
local first_entry = redis.call('XRANGE', keys.feed, '-', '+', 'COUNT', 1)[1]
local max_score = first_entry and '(' .. first_entry[1]:match('%d+') or '+inf'
redis.call('ZREMRANGEBYSCORE', keys.tombstones, '-inf', max_score)
return { 'ok', deleted_count }
