#!lua flags=allow-oom
-- Reads entries from the acting user's inbox or from the feed, and records the user's presence and waiting polls.
--
-- Input: PollStream
-- Output: PollReply
-- Errors: unverified, and those of authorize_request, check_read_quota and record_poll
--
-- @include quotas, streams, presence
-- @keys tenant, account, presence, feed, inbox, scratch, active_erasures
-- @optimize

-- Returns the total size of the events that `entries` point to.
local function sum_event_sizes(entries)
  local byte_count = 0
  for index = 1, #entries do
    byte_count = byte_count + get_entry_pointer(entries[index]).size
  end
  return byte_count
end

local values = redis.call('MGET', keys.tenant, keys.account, keys.presence)
local err, tenant, account = authorize_request(values[1], values[2])
err = err or check_read_quota(tenant, account)
if err then return err end

local poll = args.poll
if not poll.is_inbox and tenant.is_repairing then return { 'unverified' } end
local stream_key = poll.is_inbox and keys.inbox or keys.feed
local entries, is_reset = get_entries_after(stream_key, poll.after_entry, args.count)
if is_reset then poll.after_entry = '' end
if poll.after_entry == '' and #entries == 0 then
  poll.after_entry = add_sentinel_entry(stream_key, keys.scratch, context.now)
end

local will_wait = poll.expires_at > context.now and #entries == 0 and not is_reset
if not will_wait then poll.expires_at = 0 end
err = record_poll(poll, values[3])
if err then return err end

-- The test spares an admin's poll of the feed from unpacking every pointer.
if not context.can_bypass_limits then
  charge_read_quota(account, #entries, math.min(sum_event_sizes(entries), args.max_bytes))
end
local result = encode_poll_reply {
  is_reset = is_reset,
  after_entry = poll.after_entry,
  entries = flatten_entries(entries),
  has_active_erasures = #entries > 0 and redis.call('EXISTS', keys.active_erasures) == 1,
}
return finish_request(account, result)
