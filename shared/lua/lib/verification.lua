-- A restore or a failover can lose data silently, but it changes the server's `run_id`, and a wipe deletes the tenant's
-- record. So the sweep records the `run_id` under which it has compared the tenant with the archive.

local UNVERIFIED = '\0\0\0\0\0\0\0\0'
-- For an engine that has no `run_id`, or an ACL that denies `INFO`.
local UNKNOWN_RUN_ID = 'unknown '

local function get_run_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and info:match('run_id:(%x%x%x%x%x%x%x%x)') or UNKNOWN_RUN_ID
end

local function is_verified(tenant)
  return not tenant.is_repairing and tenant.verified_run_id ~= UNVERIFIED and tenant.verified_run_id == get_run_id()
end
