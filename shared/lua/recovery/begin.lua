#!lua flags=allow-oom
-- Starts a repair, and restores the policy.
--
-- Input: BeginRepair
-- Output: whether this call started it
-- Errors: those of begin_request
--
-- @include request, repair
-- @keys tenant, feed, repair
-- @whole tenant
local err, tenant = begin_request()
if err then return err end
local has_started = redis.call('EXISTS', keys.repair) == 1
if not has_started and tenant.archive_version >= args.version then
  -- Either a concurrent sweep has finished the repair, or its record is lost.
  tenant.is_repairing = false
  redis.call('SET', keys.tenant, pack_tenant(tenant))
  return { 'ok', 0 }
end

-- A field that has been changed since the loss keeps its new value.
local retained_fields = tenant.policy_changed_at > args.policy_changed_at and tenant.changed_policy_fields or 0
for _, change in ipairs(args.policy) do
  if bit.band(retained_fields, change.mask) == 0 then tenant[change.field] = change.value end
end
tenant.policy_changed_at = math.max(tenant.policy_changed_at, args.policy_changed_at)
tenant.is_repairing = true
redis.call('SET', keys.tenant, pack_tenant(tenant))
if has_started then return { 'ok', 0 } end

-- A client of the feed may have read events whose seq will change, so its cursor must be reset.
for _, entry in ipairs(get_entries_since(keys.feed, args.version)) do
  move_entry(keys.feed, entry)
end
local repair = unpack_repair('')
repair.version = args.version
repair.started_at = context.now
-- A script that was delayed from an earlier repair must not match this one's steps.
repair.step = context.now
repair.checked_entry = ('%d-0'):format(args.version)
save_repair(repair)
return { 'ok', 1 }
