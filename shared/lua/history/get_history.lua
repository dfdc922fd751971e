#!lua flags=allow-oom
-- Reads a conversation's events between two seqs, both exclusive, until there are `count` or they pass MAX_PAGE_BYTES.
--
-- Input: GetHistory
-- Output: HistoryReply
-- Errors: not_found, and those of begin_request and check_read_quota
--
-- @include quotas, permissions, events
-- @keys state, events, active_erasures
-- @optimize

-- The events read by one command, which bounds how far the reply can pass MAX_PAGE_BYTES.
local CHUNK_SIZE = 25

-- Returns the zero-based list indexes of the first and the last event in the requested range.
local function get_index_range(state, length)
  local first_index = length + get_event_index(state, args.after_seq + 1)
  local last_index = length + get_event_index(state, args.before_seq - 1)
  if is_erased_consultation(state) then
    -- The list is `closed` and then `erased`, so the index of `closed`, 0, does not follow from its seq.
    if args.after_seq < state.last_seq then first_index = args.after_seq < state.closed_seq and 0 or length - 1 end
    if args.before_seq <= state.last_seq then last_index = args.before_seq > state.closed_seq and length - 2 or -1 end
  end
  return math.max(first_index, 0), math.min(last_index, length - 1)
end

local err, tenant, account = begin_request()
err = err or args.is_metered and check_read_quota(tenant, account)
if err then return err end
local packed_state = redis.call('GET', keys.state)
local state = packed_state and unpack_state(packed_state)
if not can_read(state) then return { 'not_found' } end

local length = redis.call('LLEN', keys.events)
local first_index, last_index = get_index_range(state, length)
local events, byte_count = {}, 0
while first_index <= last_index and #events < args.count and byte_count < MAX_PAGE_BYTES do
  local chunk_size = math.min(CHUNK_SIZE, last_index - first_index + 1, args.count - #events)
  local chunk_start = args.is_newest_first and last_index - chunk_size + 1 or first_index
  local chunk = redis.call('LRANGE', keys.events, chunk_start, chunk_start + chunk_size - 1)
  for position = 1, chunk_size do
    local event = chunk[args.is_newest_first and chunk_size + 1 - position or position]
    events[#events + 1] = event
    byte_count = byte_count + #event
  end
  if args.is_newest_first then
    last_index = last_index - chunk_size
  else
    first_index = first_index + chunk_size
  end
end

local result = encode_history_reply {
  state = packed_state,
  events = events,
  has_more = first_index <= last_index,
  first_stored_seq = math.max(state.last_seq - length + 1, 0),
  has_active_erasures = redis.call('EXISTS', keys.active_erasures) == 1,
}
-- The write that an unmetered read prepares may yet be rejected, so this must not save a new login.
if not args.is_metered then return { 'ok', result } end
charge_read_quota(account, #events, byte_count)
return finish_request(account, result)
