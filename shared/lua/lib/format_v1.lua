-- Reading data that was stored in format 1. Each format 1 record is a prefix of the current layout, so it unpacks as
-- it is. conversations/upgrade.lua fills in the rest of a state, and src/db/format_v1.rs is the Rust counterpart.
-- @keys retention_index

-- A format 1 state has no timers and no index entries, and must be upgraded before it is written to.
local function is_format_v1_state(state)
  return state.format == 0
end

-- Returns the header and the content. A format 1 event has no marker and no header size.
local function decode_format_v1_event(event)
  return unpack_header(event:sub(1, FORMAT_V1_HEADER_SIZE)), event:sub(FORMAT_V1_HEADER_SIZE + 1)
end

-- In format 1, `free` is the last field of a message's content.
local function is_billable_format_v1_message(content)
  return content:byte(-1) == 0
end

-- A receipt that was stored in format 1 has a digest of fewer fields.
local function matches_format_v1_receipt(receipt, message)
  return receipt.digest == message.format_v1_digest
end

-- Format 1 stored an open consultation's deadline in the retention index, negated.
local function has_format_v1_deadline(conversation_id)
  local score = redis.call('ZSCORE', keys.retention_index, format_conversation_retention(conversation_id))
  return tonumber(score or 0) < 0
end

-- Returns up to `count` members of the retention index for which `has_format_v1_deadline` holds.
local function find_format_v1_deadlines(count)
  return redis.call('ZRANGE', keys.retention_index, '-inf', '(0', 'BYSCORE', 'LIMIT', 0, count)
end

-- Format 1 had a default retention of 30 days, so that value does not show that anyone chose to delete data.
local function clear_format_v1_default_retention(tenant)
  local DEFAULT_RETENTION_SECONDS = 30 * 86400
  if tenant.format == 1 and tenant.retention_seconds == DEFAULT_RETENTION_SECONDS then tenant.retention_seconds = 0 end
end
