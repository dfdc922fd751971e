-- Fencing: an attempt that was delayed in the network must not take effect after its request has got a response.
-- Otherwise a message could be stored, or a round spent, after the client was told that the request was rejected.
--
-- Data. Each attempt has a `fencing_token`, which starts as the handler's clock in milliseconds. When an attempt gets
-- no reply, its retry has the next token and names the old one as `superseded_token`. `tenant.fenced_through` is the
-- highest token that any retry has superseded.
--
-- Rule. An attempt is stale if its token is at most `fenced_through`. A handler that times out supersedes nothing, so
-- an attempt is also stale if its object changed more than MAX_CLOCK_SKEW_MS after its token.
--
-- Recovery. The fence is per tenant, so it can also reject an attempt whose handler is still waiting. That handler gets
-- `stale_attempt` with the token to exceed, and retries at once (service/context.rs). A delayed attempt has nobody to
-- retry it.
-- @keys tenant
local MAX_CLOCK_SKEW_MS = 1000

-- Returns an error if the attempt is stale, and otherwise fences the attempt that it supersedes.
-- `changed_at` is when the object of the attempt last changed.
local function check_fencing_token(tenant, changed_at)
  local token = context.fencing_token
  if token <= tenant.fenced_through or token + MAX_CLOCK_SKEW_MS < changed_at then
    return { 'stale_attempt', math.max(tenant.fenced_through, changed_at) }
  end
  if context.superseded_token > tenant.fenced_through then
    tenant.fenced_through = context.superseded_token
    redis.call('SET', keys.tenant, pack_tenant(tenant))
  end
end
