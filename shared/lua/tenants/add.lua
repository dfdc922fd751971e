#!lua flags=allow-oom
-- Adds a tenant to the set that the sweep iterates. As a script with `allow-oom`, it also works when Redis is full.
--
-- Input: AddTenant
-- Output: none
-- Errors: none
--
-- @keys tenants
redis.call('ZADD', keys.tenants, 0, args.name)
return { 'ok', 0 }
