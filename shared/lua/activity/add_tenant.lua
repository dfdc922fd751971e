#!lua flags=allow-oom
-- Adds a tenant to the active set with a version above all earlier ones, so that a reader can ask for the new members.
--
-- Input: AddActiveTenant
-- Output: none
-- Errors: none
--
-- @keys active_tenants
local version = (tonumber(redis.call('ZSCORE', keys.active_tenants, '')) or 0) + 1
redis.call('ZADD', keys.active_tenants, version, '', version, args.name)
return { 'ok', 0 }
