#!lua flags=allow-oom
-- Marks the acting user's erasure as done, which removes their id from its record. Also deletes the user's own keys,
-- unless a remaining conversation or a new socket needs them.
--
-- Input: FinishErasure
-- Output: none
-- Errors: those of begin_request
--
-- @include request
-- @keys retention_index, erasures, active_erasures, unfinished_erasures
-- @keys account, presence, inbox, conversation_list, erasure_backlog
local err, _, account = begin_request()
if err then return err end

if redis.call('ZREM', keys.unfinished_erasures, args.erasure_key) == 0 then return { 'ok', 0 } end
local packed_erasure = redis.call('HGET', keys.erasures, args.erasure_key)
if packed_erasure then
  local erasure = unpack_erasure(packed_erasure)
  erasure.user_id, erasure.actor, erasure.requested_at, erasure.feed_entry = '', '', 0, ''
  redis.call('HSET', keys.erasures, args.erasure_key, pack_erasure(erasure))
end
redis.call('SREM', keys.active_erasures, args.erasure_key)

-- A later erasure of the same user is in progress, and will delete the keys.
if redis.call('EXISTS', keys.erasure_backlog) == 1 then return { 'ok', 0 } end
if account.sockets ~= '' or redis.call('EXISTS', keys.conversation_list) == 1 then
  account.erasure_requested_at = 0
  redis.call('SET', keys.account, pack_account(account))
else
  redis.call('UNLINK', keys.account, keys.presence, keys.inbox)
  redis.call('ZREM', keys.retention_index, format_user_retention(context.user_id))
end
return { 'ok', 0 }
