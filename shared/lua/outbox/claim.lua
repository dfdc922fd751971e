#!lua flags=allow-oom
-- Leases deliveries to a worker: first new feed entries, then retries that are due, then deferred deliveries.
--
-- Input: ClaimDeliveries
-- Output: Claim
-- Errors: those of begin_request
--
-- @include request, streams, outbox, verification
-- @keys feed, outbox, outbox_schedule, outbox_pending, outbox_deferred, outbox_conversations

-- A repair has copied such an entry's event from the archive.
local function is_restored_entry(entry)
  return entry and entry[2][1] == 'restored'
end

-- A restored event causes no webhook, so its delivery points to no event.
local function get_delivery_pointer(entry)
  return is_restored_entry(entry) and build_sentinel_pointer(context.now) or entry[2][2]
end

-- Returns up to `count` unclaimed entries. Of a leading run of restored ones, it skips all but the last, whose
-- acknowledgement advances the consumer's offset.
local function read_new_entries(outbox, count)
  local MAX_SKIPPED_ENTRIES = 1000
  local entries = redis.call('XRANGE', keys.feed, '(' .. outbox.claimed_through, '+', 'COUNT', count)
  if not is_restored_entry(entries[1]) then return entries end

  entries = redis.call('XRANGE', keys.feed, entries[1][1], '+', 'COUNT', MAX_SKIPPED_ENTRIES)
  local last_index = 1
  while is_restored_entry(entries[last_index + 1]) do last_index = last_index + 1 end
  return redis.call('XRANGE', keys.feed, entries[last_index][1], '+', 'COUNT', count)
end

local err, tenant = begin_request()
if err then return err end

local outbox = unpack_outbox(redis.call('GET', keys.outbox) or '')
if outbox.enabled_at < args.enabled_at then
  -- Webhooks were enabled after this record was written, so its deliveries are obsolete.
  outbox.enabled_at = args.enabled_at
  outbox.claimed_through = ('%d-0'):format(args.enabled_at)
  outbox.concurrency_limit = ''
  redis.call('SET', keys.outbox, pack_outbox(outbox))
  redis.call('UNLINK', keys.outbox_schedule, keys.outbox_pending, keys.outbox_deferred, keys.outbox_conversations)
  return { 'ok', encode_claim { deliveries = {}, deferred_count = 0, has_more = true } }
end

-- One extra item of each kind shows whether more are due.
local read_count = args.count + 1
local new_entries = read_new_entries(outbox, read_count)
local oldest_delivery = redis.call('ZRANGE', keys.outbox_pending, 0, 0)[1]
local due_retries, deferred, oldest_event_at = {}, {}, false
if oldest_delivery then
  due_retries = redis.call('ZRANGE', keys.outbox_schedule, 0, context.now, 'BYSCORE', 'LIMIT', 0, read_count)
  deferred = redis.call('ZRANGE', keys.outbox_deferred, 0, args.max_deferred_rank, 'BYSCORE', 'LIMIT', 0, read_count)
  oldest_event_at = unpack_pointer(unpack_pending_delivery(oldest_delivery).pointer).created_at
elseif new_entries[1] then
  oldest_event_at = unpack_pointer(get_delivery_pointer(new_entries[1])).created_at
end

-- Redis may have lost the events that decide what these deliveries report.
local is_archived = args.has_archive or tenant.archive_version > 0 or tenant.is_repairing
if oldest_event_at and is_archived and not is_verified(tenant) then
  local result = encode_claim {
    deliveries = {}, deferred_count = 0, has_more = false, oldest_event_at = oldest_event_at,
  }
  return { 'ok', result }
end

local due_count = #new_entries + #due_retries + #deferred
local deliveries, deferred_count = {}, 0
for index = 1, math.min(args.count, due_count) do
  local entry, delivery = new_entries[index], due_retries[index - #new_entries]
  if entry then
    local entry_id, pointer = entry[1], get_delivery_pointer(entry)
    delivery = add_pending_delivery { first_attempt_at = context.now, entry_id = entry_id, pointer = pointer }
    outbox.claimed_through = entry_id
  elseif not delivery then
    deferred_count = deferred_count + 1
    delivery = deferred[deferred_count]
    redis.call('ZREM', keys.outbox_deferred, delivery)
    if unpack_pending_delivery(delivery).first_attempt_at == 0 then
      delivery = set_first_attempt_time(delivery, context.now)
    end
  end
  redis.call('ZADD', keys.outbox_schedule, context.now + args.lease_ms, delivery)
  redis.call('ZADD', keys.outbox_conversations, 0, format_conversation_delivery(delivery))
  deliveries[index] = delivery
end
if #new_entries > 0 and #deliveries > 0 then redis.call('SET', keys.outbox, pack_outbox(outbox)) end

return { 'ok', encode_claim {
  deliveries = deliveries,
  deferred_count = deferred_count,
  has_more = due_count > #deliveries,
  oldest_event_at = oldest_event_at,
  concurrency_limit = outbox.concurrency_limit ~= '' and outbox.concurrency_limit,
} }
