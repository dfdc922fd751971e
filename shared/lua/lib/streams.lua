-- Inboxes and the feed, which are streams of pointers to events.
-- Redis returns an entry as { id, { '', pointer } }. A tombstone's fields continue with 'actor' and the actor's id.

local function get_entry_pointer(entry)
  local fields = entry[2]
  return unpack_pointer(fields[2])
end

-- Redis preallocates 4 KB for a new stream, whereas a copy takes only what it holds. `scratch_key` must not exist.
local function compact_stream(stream_key, scratch_key)
  redis.call('COPY', stream_key, scratch_key)
  redis.call('RENAME', scratch_key, stream_key)
end

-- Returns a pointer that refers to no event.
local function build_sentinel_pointer(now)
  return pack_pointer { incarnation = 0, seq = 0, created_at = now, size = 0, conversation_id = '' }
end

-- Adds an entry to an empty stream and returns its id. A cursor must name an entry, whose absence reveals data loss.
local function add_sentinel_entry(stream_key, scratch_key, now)
  local entry_id = redis.call('XADD', stream_key, '*', '', build_sentinel_pointer(now))
  compact_stream(stream_key, scratch_key)
  return entry_id
end

-- Returns false for an empty stream.
local function get_last_entry_id(stream_key)
  local entry = redis.call('XREVRANGE', stream_key, '+', '-', 'COUNT', 1)[1]
  return entry and entry[1] or false
end

-- Returns nil for an empty stream.
local function get_oldest_entry_time(stream_key)
  local entry = redis.call('XRANGE', stream_key, '-', '+', 'COUNT', 1)[1]
  return entry and get_entry_pointer(entry).created_at
end

-- Returns up to `count` entries after `after_id`, or from the start if that is ''. The second result is true if the
-- entry `after_id` is missing, in which case the entries are also from the start.
local function get_entries_after(stream_key, after_id, count)
  local has_cursor = after_id ~= ''
  if has_cursor then
    local entries = redis.call('XRANGE', stream_key, after_id, '+', 'COUNT', count + 1)
    local first_entry = table.remove(entries, 1)
    if first_entry and first_entry[1] == after_id then return entries, false end
  end
  return redis.call('XRANGE', stream_key, '-', '+', 'COUNT', count), has_cursor
end

-- Returns `entries` as a `FlatList<RawStreamEntry>`.
local function flatten_entries(entries)
  local values = {}
  for index = 1, #entries do
    local entry = entries[index]
    local fields = entry[2]
    append_stream_entry(values, { id = entry[1], pointer = fields[2], actor = fields[4] })
  end
  return values
end

-- Deletes one batch of the oldest entries that were created by `cutoff` and are not after `max_id`. Returns its size.
local function trim_stream(stream_key, max_id, cutoff)
  local BATCH_SIZE = 500
  local deleted_count = 0
  for _, entry in ipairs(redis.call('XRANGE', stream_key, '-', max_id, 'COUNT', BATCH_SIZE)) do
    if get_entry_pointer(entry).created_at > cutoff then break end
    deleted_count = deleted_count + 1
  end
  if deleted_count > 0 then
    redis.call('XTRIM', stream_key, 'MAXLEN', redis.call('XLEN', stream_key) - deleted_count)
  end
  return deleted_count
end
