#!lua flags=allow-oom
-- Makes the tenant idle if its outbox has claimed the whole feed and has no pending delivery.
--
-- Input: MarkTenantIdle
-- Output: whether the tenant is idle
-- Errors: those of begin_request
--
-- @include request
-- @keys tenant, feed, outbox, outbox_pending
local err, tenant = begin_request()
if err then return err end

local packed_outbox = redis.call('GET', keys.outbox)
if not packed_outbox or redis.call('EXISTS', keys.outbox_pending) == 1 then return { 'ok', 0 } end
local claimed_through = unpack_outbox(packed_outbox).claimed_through
if #redis.call('XRANGE', keys.feed, '(' .. claimed_through, '+', 'COUNT', 1) > 0 then return { 'ok', 0 } end

-- The next even number. An idle tenant's epoch changes too, which invalidates an activation that is in progress.
tenant.activity_epoch = (tenant.activity_epoch + 2 - tenant.activity_epoch % 2) % 4294967296
redis.call('SET', keys.tenant, pack_tenant(tenant))
return { 'ok', 1 }
