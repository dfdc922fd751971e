#!lua flags=allow-oom
-- Removes a socket from the acting user's account, if it is there, and deletes its timer. The system calls this.
--
-- Input: Unsubscribe
-- Output: nothing
-- Errors: those of begin_request
--
-- @include request, sockets
-- @keys timers, account
local err, _, account = begin_request()
if err then return err end

local items, index = find_socket(account.sockets, args.socket_id)
if index then
  table.remove(items, index)
  account.sockets = table.concat(items)
  redis.call('SET', keys.account, pack_account(account))
  if #items == 0 then set_last_inbox_entry(keys.account, '') end
end
if #items == 0 then redis.call('ZREM', keys.timers, format_resync_timer(context.user_id)) end
redis.call('ZREM', keys.timers, format_socket_timer(args.socket_id, context.user_id))
return { 'ok', 0 }
