-- A user's presence record, which their waiting polls follow in the same value. `rest` is the bytes after a record.
-- @include retention
-- @keys presence
local MAX_WAITING_POLLS = 16

local function append_waiting_poll(presence, poll)
  presence.rest = presence.rest .. pack_waiting_poll(poll)
  if poll.is_inbox and poll.expires_at > presence.last_seen_at then presence.last_seen_at = poll.expires_at end
end

-- Whether `stored_poll` is another poll than `poll`, and is still waiting.
local function is_other_waiting_poll(stored_poll, poll, now)
  if stored_poll.expires_at <= now or stored_poll.poll_id == poll.poll_id then return false end
  -- If `poll` waits at the end of the same stream, a poll that waited after an earlier entry has been woken, even if
  -- its process died before it could record that.
  local waits_on_same_stream = poll.expires_at > 0 and stored_poll.is_inbox == poll.is_inbox
  return not waits_on_same_stream or stored_poll.after_entry == poll.after_entry
end

-- Records that the acting user is polling. `poll.expires_at` is 0 unless the poll is about to wait.
-- `packed_presence` is the stored value, or false.
-- Errors: too_many_waits
local function record_poll(poll, packed_presence)
  local now = context.now
  local presence = unpack_presence(packed_presence or '')
  if poll.is_inbox then presence.last_seen_at = now end

  local remainder = presence.rest
  local waiting_count, earliest_expiry = 0, math.huge
  presence.rest = ''
  while remainder ~= '' do
    local stored_poll = unpack_waiting_poll(remainder)
    remainder = stored_poll.rest
    stored_poll.rest = ''
    if is_other_waiting_poll(stored_poll, poll, now) then
      append_waiting_poll(presence, stored_poll)
      waiting_count = waiting_count + 1
      earliest_expiry = math.min(earliest_expiry, stored_poll.expires_at)
    end
  end
  if poll.expires_at > 0 then
    if waiting_count >= MAX_WAITING_POLLS then return { 'too_many_waits', MAX_WAITING_POLLS, earliest_expiry - now } end
    append_waiting_poll(presence, poll)
  end

  local updated_presence = pack_presence(presence)
  if updated_presence ~= packed_presence then redis.call('SET', keys.presence, updated_presence) end
  if not packed_presence then track_user(context.user_id, now) end
end
