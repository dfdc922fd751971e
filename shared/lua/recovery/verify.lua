#!lua flags=allow-oom
-- Records whether Redis has everything that the archive has.
--
-- Input: VerifyTenant
-- Output: whether it has
-- Errors: those of begin_request
--
-- @include request, verification
-- @keys tenant, feed, offsets

-- Retention may have trimmed the entry from the feed, but only after it was committed as the offset.
local function has_legacy_entry(entry_id)
  if redis.call('HGET', keys.offsets, args.consumer) == entry_id then return true end
  return #redis.call('XRANGE', keys.feed, entry_id, entry_id) > 0
end

local err, tenant = begin_request()
if err then return err end

local is_complete = tenant.archive_version >= args.version or args.legacy_entry and has_legacy_entry(args.legacy_entry)
local is_intact = is_complete and not tenant.is_repairing
tenant.verified_run_id = is_intact and get_run_id() or UNVERIFIED
redis.call('SET', keys.tenant, pack_tenant(tenant))
return { 'ok', is_intact and 1 or 0 }
