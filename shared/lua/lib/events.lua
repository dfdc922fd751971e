-- A conversation's list of events. An event is EVENT_MARKER, the header's size in one byte, the header and the content.
-- The content is opaque to Lua; src/db/stored_event.rs defines it.
-- @include conversation, format_v1

local function encode_event(header, content)
  local packed_header = pack_header(header)
  return string.char(EVENT_MARKER, #packed_header) .. packed_header .. content
end

-- Returns the header and the content.
local function decode_event(event)
  local marker, header_size = event:byte(1, 2)
  if marker ~= EVENT_MARKER then return decode_format_v1_event(event) end
  return unpack_header(event:sub(3, 2 + header_size)), event:sub(3 + header_size)
end

-- Returns the negative list index of `seq`. It counts from the end, because retention trims the start of a direct
-- conversation. It is wrong for an erased consultation, whose only events, `closed` and `erased`, may not be adjacent.
local function get_event_index(state, seq)
  return seq - state.last_seq - 1
end

-- Returns the encoded event, or false if it is not stored.
local function get_event(state, events_key, seq)
  if seq <= 0 or seq > state.last_seq then return false end
  return redis.call('LINDEX', events_key, get_event_index(state, seq))
end

-- Returns the header and the content, or nil if the event is not stored.
local function get_event_header(state, events_key, seq)
  local event = get_event(state, events_key, seq)
  if event then return decode_event(event) end
end

-- Accepts a header or a state.
local function count_messages(counters)
  return counters.asker_message_count + counters.responder_message_count
end

-- As `get_event_header`, but nil unless the event is a message. Only a message increases the header's message counts.
local function get_message_header(state, events_key, seq)
  local header, content = get_event_header(state, events_key, seq)
  if not header then return end
  local previous_header = get_event_header(state, events_key, seq - 1)
  local previous_count = previous_header and count_messages(previous_header) or 0
  if count_messages(header) > previous_count then return header, content end
end

-- Returns a consultation's oldest event, which has the metadata, or false for a direct conversation.
local function get_first_event(state, events_key)
  if is_direct(state) then return false end
  return redis.call('LINDEX', events_key, 0)
end
