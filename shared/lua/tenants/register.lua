#!lua flags=allow-oom
-- Records that the tenant is in the sweep's set. It creates the tenant's record, or raises its format to this
-- version's, after which binaries of earlier formats reject the tenant.
--
-- Input: RegisterTenant
-- Output: none
-- Errors: newer_format
--
-- @include format_v1
-- @keys tenant, timers
-- @whole tenant
local tenant = unpack_tenant(redis.call('GET', keys.tenant) or '')
if tenant.format > FORMAT_VERSION then return { 'newer_format' } end

clear_format_v1_default_retention(tenant)
-- The consultations that wait for an answer must reach their responders' indexes even if nobody writes to them.
if tenant.format == 2 then redis.call('ZADD', keys.timers, 0, format_upgrade_timer('')) end
tenant.format = FORMAT_VERSION
tenant.registered_at = context.now
redis.call('SET', keys.tenant, pack_tenant(tenant))
return { 'ok', 0 }
