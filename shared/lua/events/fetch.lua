#!lua flags=no-writes
-- Reads the events that stream entries point to. The script that returned those entries has authorized the request.
--
-- Input: FetchEvents
-- Output: one flat list. For each range it has the conversation's state, the number of events and those events, or
-- only nil if that incarnation of the conversation no longer exists.
-- Errors: newer_format
--
-- @include events
-- @keys tenant
-- @each state, events
-- @optimize
local tenant = unpack_tenant(redis.call('GET', keys.tenant) or '')
if tenant.format > FORMAT_VERSION then return { 'newer_format' } end

local values = {}
for index = 1, ITEM_COUNT do
  local range, item_keys = args.ranges[index], get_item_keys(index)
  local packed_state = redis.call('GET', item_keys.state)
  local state = packed_state and unpack_state(packed_state)
  -- The id may have been opened again, for other users.
  if state and state.incarnation == range.incarnation and range.last_seq <= state.last_seq then
    local first_seq, last_seq = range.first_seq, range.last_seq
    -- Indexes do not follow from seqs here, so this reads all the remaining events.
    if is_erased_consultation(state) then first_seq, last_seq = 1, state.last_seq end
    local first_index, last_index = get_event_index(state, first_seq), get_event_index(state, last_seq)
    local events = redis.call('LRANGE', item_keys.events, first_index, last_index)
    values[#values + 1] = packed_state
    values[#values + 1] = #events
    for position = 1, #events do
      values[#values + 1] = events[position]
    end
  else
    values[#values + 1] = false
  end
end
return { 'ok', values }
