-- The steps of a repair, and the streams that it rewrites. src/service/recovery/mod.rs describes the protocol.
-- @include streams
-- @keys repair

-- Returns an error unless the repair is at `step`, and otherwise nil and its record with the next step.
-- Errors: repair_conflict
local function begin_repair_step(step)
  local packed_repair = redis.call('GET', keys.repair)
  local repair = packed_repair and unpack_repair(packed_repair)
  if not repair or repair.step ~= step then return { 'repair_conflict' } end
  repair.step = step + 1
  return nil, repair
end

local function save_repair(repair)
  redis.call('SET', keys.repair, pack_repair(repair))
end

-- Neither key loses a member during a repair, since retention waits for it.
local function count_erasures(tombstones_key, erasures_key)
  return redis.call('ZCOUNT', tombstones_key, '-inf', '+inf') + redis.call('HLEN', erasures_key)
end

-- Returns the entries that were added after the archive reached `version`.
local function get_entries_since(stream_key, version)
  return redis.call('XRANGE', stream_key, ('%d'):format(version + 1), '+')
end

-- Moves an entry to the end of its stream. It gets a new id, so a cursor that names it is reset.
local function move_entry(stream_key, entry)
  redis.call('XADD', stream_key, '*', unpack(entry[2]))
  redis.call('XDEL', stream_key, entry[1])
end

-- Whether the pointer of `entry` has a seq that the repair has given to another event.
local function is_stale_entry(entry, conversation_id, incarnation, after_seq)
  local pointer = get_entry_pointer(entry)
  return pointer.conversation_id == conversation_id and pointer.incarnation == incarnation and pointer.seq > after_seq
end
