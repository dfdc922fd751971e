-- Adding a socket to the acting user's account, within their limit.
-- @include retention, sockets
-- @keys timers, account
local MAX_SOCKETS_PER_USER = 16

-- Replaces the record with the id of `packed_socket`, or appends it and sets its timer, and saves `account`. Past
-- MAX_SOCKETS_PER_USER, removes the oldest record and returns it packed. Otherwise returns false.
local function store_socket(account, packed_socket)
  local socket = unpack_socket(packed_socket)
  local items, index = find_socket(account.sockets, socket.id)
  items[index or #items + 1] = pack_list_item { packed = packed_socket }
  if not index then
    redis.call('ZADD', keys.timers, socket.expires_at, format_socket_timer(socket.id, context.user_id))
  end
  local evicted_socket = #items > MAX_SOCKETS_PER_USER and unpack_list_item(table.remove(items, 1)).packed

  account.sockets = table.concat(items)
  redis.call('SET', keys.account, pack_account(account))
  track_user(context.user_id, context.now)
  return evicted_socket
end
