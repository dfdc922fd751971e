#!lua flags=allow-oom
-- Sets fields of the policy. With no changes, it only reads the policy.
--
-- Input: UpdatePolicy
-- Output: TenantRecord
-- Errors: those of begin_request and check_fencing_token
--
-- @include request, fencing
-- @keys tenant
-- @whole tenant
local err, tenant, account = begin_request()
if err then return err end

if #args.changes > 0 then
  err = check_fencing_token(tenant, tenant.policy_changed_at)
  if err then return err end
  for _, change in ipairs(args.changes) do
    tenant[change.field] = change.value
    tenant.changed_policy_fields = bit.bor(tenant.changed_policy_fields, change.mask)
  end
  tenant.policy_changed_at = math.max(tenant.policy_changed_at, context.now)
  redis.call('SET', keys.tenant, pack_tenant(tenant))
end
return finish_request(account, pack_tenant(tenant))
