-- The sorted sets that hold a tenant's pending webhook deliveries. src/service/outbox/mod.rs describes them.
-- @include retention
-- @keys outbox_pending, outbox_conversations

-- A pending delivery's score is the millisecond part of its entry id.
local function add_pending_delivery(delivery)
  local packed_delivery = pack_pending_delivery(delivery)
  redis.call('ZADD', keys.outbox_pending, delivery.entry_id:match('%d+'), packed_delivery)
  return packed_delivery
end

-- Returns the delivery's new packed form, which is also its member.
local function set_first_attempt_time(packed_delivery, time)
  local delivery = unpack_pending_delivery(packed_delivery)
  delivery.first_attempt_at = time
  local new_member = add_pending_delivery(delivery)
  if new_member ~= packed_delivery then redis.call('ZREM', keys.outbox_pending, packed_delivery) end
  return new_member
end

-- Returns a delivery's member of `outbox_conversations`.
local function format_conversation_delivery(packed_delivery)
  local delivery = unpack_pending_delivery(packed_delivery)
  return unpack_pointer(delivery.pointer).conversation_id .. '\0' .. delivery.entry_id
end

-- Returns whether retention must keep a conversation because it has a pending delivery. `hold` is a `WebhookHold`.
local function apply_webhook_hold(hold, conversation_id, retention_cutoff)
  if not hold.is_enabled then return false end
  local min, max = '[' .. conversation_id .. '\0', '(' .. conversation_id .. '\1'
  if #redis.call('ZRANGE', keys.outbox_conversations, min, max, 'BYLEX', 'LIMIT', 0, 1) == 0 then return false end
  if hold.should_postpone then set_retention_start(conversation_id, retention_cutoff + MINUTE_MS) end
  return true
end
