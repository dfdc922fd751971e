#!lua flags=allow-oom
-- Trims the acting user's inbox, and deletes their keys once they have no entries, conversations or sockets and their
-- last activity is past retention.
--
-- Input: PurgeUser
-- Output: the number of inbox entries deleted, plus 1 if the user was deleted
-- Errors: those of begin_request
--
-- @include request, streams
-- @keys retention_index, account, presence, inbox, conversation_list, erasure_backlog
local err, tenant, account = begin_request()
if err then return err end

local cutoff = get_purge_cutoff(tenant, context.now, args.eviction_cutoff)
local member = format_user_retention(context.user_id)
local deleted_count = trim_stream(keys.inbox, '+', cutoff)
local retention_start = get_oldest_entry_time(keys.inbox)

if not retention_start then
  redis.call('UNLINK', keys.inbox)
  local last_seen_at = unpack_presence(redis.call('GET', keys.presence) or '').last_seen_at
  local last_active_at =
    math.max(account.auth_time_seen_at, account.message_window_start, account.read_window_start, last_seen_at)
  -- A participant stays in the retention index, so that a send does not have to add them.
  local is_in_use = account.sockets ~= '' or redis.call('EXISTS', keys.conversation_list, keys.erasure_backlog) > 0
  retention_start = is_in_use and context.now or last_active_at
  if retention_start <= cutoff then
    redis.call('UNLINK', keys.account, keys.presence)
    return { 'ok', deleted_count + redis.call('ZREM', keys.retention_index, member) }
  end
end
redis.call('ZADD', keys.retention_index, retention_start, member)
return { 'ok', deleted_count }
