-- A user's sockets, which are a list in their account. From the first subscription until that list is empty, the
-- account also has the id of the inbox's last entry.
-- @keys timers

-- Every write calls this for each participant, so it tests one byte and unpacks nothing.
local function has_sockets(packed_account)
  return packed_account and (packed_account:byte(LAST_INBOX_ENTRY_OFFSET + 1) or 0) > 0
end

local function set_last_inbox_entry(account_key, entry_id)
  redis.call('SETRANGE', account_key, LAST_INBOX_ENTRY_OFFSET, entry_id .. '\0')
end

-- Splits an account's `sockets`. Returns the packed items, oldest first, and the index of `socket_id` or nil.
local function find_socket(packed_sockets, socket_id)
  local items, index = {}, nil
  local remainder = packed_sockets
  while remainder ~= '' do
    local item = unpack_list_item(remainder)
    local packed_item = pack_list_item(item)
    items[#items + 1] = packed_item
    if unpack_socket(item.packed).id == socket_id then index = #items end
    remainder = remainder:sub(#packed_item + 1)
  end
  return items, index
end

-- Makes the sweep push `behind` to the user's sockets at `due_at`, or earlier if a resync is already scheduled.
local function schedule_resync(user_id, due_at)
  redis.call('ZADD', keys.timers, 'LT', due_at, format_resync_timer(user_id))
end

-- Returns the user's `Subscribers`, or false if they have no sockets.
local function get_subscribers(tenant, packed_account)
  if not has_sockets(packed_account) then return false end
  return encode_subscribers { is_single_login = tenant.single_login == 1, account = packed_account }
end
