#!lua flags=allow-oom
-- Raises `archive_version`, after the data for a commit to the archive has been read. A Redis that has the new version
-- therefore has that data. The version is also at least the time in the feed's last entry id.
--
-- Input: AdvanceArchiveVersion
-- Output: TenantRecord
-- Errors: unverified, and those of begin_request
--
-- @include request, streams, verification
-- @keys tenant, feed
-- @whole tenant
local err, tenant = begin_request()
if err then return err end
if tenant.archive_version < args.version or not is_verified(tenant) then return { 'unverified' } end

local last_entry_id = get_last_entry_id(keys.feed) or '0'
tenant.archive_version = math.max(tenant.archive_version + 1, tonumber(last_entry_id:match('%d+')))
tenant.changed_policy_fields = 0
local packed_tenant = pack_tenant(tenant)
redis.call('SET', keys.tenant, packed_tenant)
return { 'ok', packed_tenant }
