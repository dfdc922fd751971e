#!lua flags=allow-oom
-- Records the results of delivery attempts, and advances the consumer's offset.
--
-- Input: AcknowledgeDeliveries
-- Output: none
-- Errors: those of begin_request
--
-- @include request, outbox
-- @keys offsets, outbox, outbox_schedule, outbox_pending, outbox_conversations
local MAX_ENTRY_SEQUENCE = '18446744073709551615'

local err = begin_request()
if err then return err end
local packed_outbox = redis.call('GET', keys.outbox)
if not packed_outbox then return { 'ok', 0 } end

for _, result in ipairs(args.results) do
  if result.retry_at == 0 then
    redis.call('ZREM', keys.outbox_schedule, result.delivery)
    redis.call('ZREM', keys.outbox_pending, result.delivery)
    redis.call('ZREM', keys.outbox_conversations, format_conversation_delivery(result.delivery))
  else
    redis.call('ZADD', keys.outbox_schedule, 'XX', result.retry_at, result.delivery)
  end
end

local outbox = unpack_outbox(packed_outbox)
outbox.concurrency_limit = args.concurrency_limit
redis.call('SET', keys.outbox, pack_outbox(outbox))

-- A pending delivery normally holds back only its own conversation's retention. One that format 2 stored is not in
-- `outbox_conversations` until its next attempt, so until then the offset stays before the oldest pending delivery.
local offset = outbox.claimed_through
local indexed_count = redis.call('ZCOUNT', keys.outbox_conversations, '-inf', '+inf')
if indexed_count < redis.call('ZCOUNT', keys.outbox_pending, '-inf', '+inf') then
  local oldest_pending_ms = redis.call('ZRANGE', keys.outbox_pending, 0, 0, 'WITHSCORES')[2]
  offset = ('%d-'):format(oldest_pending_ms - 1) .. MAX_ENTRY_SEQUENCE
end
redis.call('HSET', keys.offsets, args.consumer, offset)
return { 'ok', 0 }
