#!lua flags=allow-oom
-- Takes a permit to use the archive, unless all are taken. A permit expires, in case its holder has crashed.
--
-- Input: AcquireArchivePermit
-- Output: whether the permit was taken
-- Errors: none
--
-- @keys archive_permits
redis.call('ZREMRANGEBYSCORE', keys.archive_permits, '-inf', args.now)

local is_retry = redis.call('ZSCORE', keys.archive_permits, args.permit_id)
local permit_count = redis.call('ZCOUNT', keys.archive_permits, '-inf', '+inf')
if not is_retry and permit_count >= args.max_permits then return { 'ok', 0 } end

redis.call('ZADD', keys.archive_permits, args.expires_at, args.permit_id)
return { 'ok', 1 }
