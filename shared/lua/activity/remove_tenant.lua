#!lua flags=allow-oom
-- Removes an idle tenant from the active set. It stays if a write has added it again in the meantime.
--
-- Input: RemoveActiveTenant
-- Output: none
-- Errors: none
--
-- @keys active_tenants
if tonumber(redis.call('ZSCORE', keys.active_tenants, args.name)) == args.version then
  redis.call('ZREM', keys.active_tenants, args.name)
end
return { 'ok', 0 }
