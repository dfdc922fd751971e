#!lua flags=allow-oom
-- Records that the tenant is in the active set. If it has become idle again since the caller read its epoch, the
-- caller's entry may be gone from the set, and this does nothing.
--
-- Input: MarkTenantActive
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys tenant
local err, tenant = begin_request()
if err then return err end

if tenant.activity_epoch == args.epoch then
  tenant.activity_epoch = args.epoch + 1
  redis.call('SET', keys.tenant, pack_tenant(tenant))
end
return { 'ok', 0 }
