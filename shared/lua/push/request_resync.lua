#!lua flags=allow-oom
-- Decides whether a duplicate write sends `behind` to the acting user's sockets at once. Duplicates use no quota, so
-- this allows one in MIN_RESYNC_INTERVAL_MS, and leaves the others to one resync by the sweep. The system calls this.
--
-- Input: RequestResync
-- Output: Subscribers, or false if nothing is to be sent at once
-- Errors: those of begin_request
--
-- @include request, sockets
-- @keys account
local MIN_RESYNC_INTERVAL_MS = 1000

local err, tenant, account = begin_request()
if err then return err end
local packed_account = pack_account(account)
if not has_sockets(packed_account) then return { 'ok', false } end
if context.now < account.resynced_at + MIN_RESYNC_INTERVAL_MS then
  schedule_resync(context.user_id, context.now)
  return { 'ok', false }
end

account.resynced_at = context.now
packed_account = pack_account(account)
redis.call('SET', keys.account, packed_account)
return { 'ok', get_subscribers(tenant, packed_account) }
