#!lua flags=allow-oom
-- Marks a socket in the acting user's account as subscribed, so that later writes are pushed to it. A socket that the
-- account lacks is added, which may evict another.
--
-- Input: Subscribe
-- Output: SubscribeReply
-- Errors: those of begin_read_request
--
-- @include quotas, socket_list, sockets, streams
-- @keys scratch, account, inbox
local err, tenant, account = begin_read_request()
if err then return err end

local evicted_socket = store_socket(account, args.socket)
local last_entry_id = get_last_entry_id(keys.inbox) or add_sentinel_entry(keys.inbox, keys.scratch, context.now)
set_last_inbox_entry(keys.account, last_entry_id)

local subscribers = get_subscribers(tenant, redis.call('GET', keys.account))
return { 'ok', encode_subscribe_reply { subscribers = subscribers, evicted_socket = evicted_socket } }
