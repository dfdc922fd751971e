-- The checks that begin every request, and the reply that ends a successful one.
-- @include retention
-- @keys tenant, account
-- @transient account.is_dirty, account.is_new

-- Checks the tenant's format and registration, and `single_login`.
-- Returns an error, or nil, the tenant and the acting user's account.
-- Errors: tenant_unregistered, newer_format, login_required, login_replaced
local function authorize_request(packed_tenant, packed_account)
  if not packed_tenant then return { 'tenant_unregistered' } end
  local tenant = unpack_tenant(packed_tenant)
  if tenant.format > FORMAT_VERSION then return { 'newer_format' } end
  if tenant.format < FORMAT_VERSION or tenant.registered_at < context.min_registered_at then
    return { 'tenant_unregistered' }
  end

  local account = unpack_account(packed_account or '')
  account.is_new = not packed_account
  if tenant.single_login == 1 and not context.can_bypass_limits then
    if context.auth_time == 0 then return { 'login_required' } end
    if context.auth_time < account.auth_time then return { 'login_replaced' } end
    if context.auth_time > account.auth_time then
      account.auth_time = context.auth_time
      account.auth_time_seen_at = context.now
      account.is_dirty = true
    end
  end
  return nil, tenant, account
end

-- Reads the tenant and the account, and returns the results of `authorize_request`.
local function begin_request()
  local values = redis.call('MGET', keys.tenant, keys.account)
  return authorize_request(values[1], values[2])
end

-- Returns the success reply for `result`. The account is saved only here, so that a rejected request neither replaces
-- a login nor uses quota.
local function finish_request(account, result)
  if account.is_dirty then
    redis.call('SET', keys.account, pack_account(account))
    if account.is_new then track_user(context.user_id, context.now) end
  end
  -- Redis converts a string reply much faster than a table.
  if type(result) == 'string' then return result end
  return { 'ok', result }
end
