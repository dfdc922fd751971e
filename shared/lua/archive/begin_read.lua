#!lua flags=allow-oom
-- Checks the acting user's login and read quota, and reads the erasures that the archive may not have applied yet.
--
-- Input: BeginArchiveRead
-- Output: BeginArchiveReadReply
-- Errors: those of begin_read_request
--
-- @include quotas
-- @keys offsets, tombstones, erasures, active_erasures
local err, tenant = begin_read_request()
if err then return err end

local offset = redis.call('HGET', keys.offsets, args.consumer)
local min_score = offset and offset:match('%d+') or 0
local tombstones = redis.call('ZRANGE', keys.tombstones, min_score, '+inf', 'BYSCORE', 'LIMIT', 0, args.max_count)
local erasure_keys = redis.call('SRANDMEMBER', keys.active_erasures, args.max_count)

return { 'ok', encode_begin_archive_read_reply {
  shares_presence = tenant.share_presence == 1,
  offset = offset,
  tombstones = tombstones,
  erasures = #erasure_keys > 0 and redis.call('HMGET', keys.erasures, unpack(erasure_keys)) or {},
} }
