-- The retention index: for each conversation and each user, the time from which its retention counts.
-- @keys retention_index

local function set_retention_start(conversation_id, time)
  redis.call('ZADD', keys.retention_index, time, format_conversation_retention(conversation_id))
end

-- Adds a user to the index, unless they are in it. Every user who owns a key must be, since the sweep never scans the
-- keyspace.
local function track_user(user_id, now)
  redis.call('ZADD', keys.retention_index, 'NX', now, format_user_retention(user_id))
end

-- Data written at or before the returned time is past retention. Returns -1 if the tenant has no retention.
local function get_retention_cutoff(tenant, now)
  if tenant.retention_seconds == 0 then return -1 end
  return now - tenant.retention_seconds * SECOND_MS
end

-- As `get_retention_cutoff`, but not before `eviction_cutoff`, which the sweep sets while Redis is short of memory.
local function get_purge_cutoff(tenant, now, eviction_cutoff)
  return math.max(get_retention_cutoff(tenant, now), eviction_cutoff or -1)
end
