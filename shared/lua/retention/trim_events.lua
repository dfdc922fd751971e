#!lua flags=allow-oom
-- Deletes the expired events of a direct conversation that is still active, with their idempotency keys and their
-- files. If there is an archive, the objects stay in the bucket.
--
-- Input: TrimEvents
-- Output: the number of events deleted
-- Errors: outdated_format, and those of load_transaction and check_participants
--
-- @include transaction, read_marks, files, deletion_queue, outbox
-- @keys events, idempotency_keys, retracted_seqs
local err, tx = load_transaction()
err = err or check_participants(tx)
if err then return err end
local state = tx.state
if not state or state.incarnation ~= target.incarnation then return { 'ok', 0 } end
if is_format_v1_state(state) then return { 'outdated_format' } end
local cutoff = get_purge_cutoff(tx.tenant, context.now, args.eviction_cutoff)
if cutoff < 0 or apply_webhook_hold(args.webhook_hold, target.conversation_id, cutoff) then return { 'ok', 0 } end

local deleted_count = 0
local last_header = args.through_seq < state.last_seq and get_event_header(state, keys.events, args.through_seq)
-- The policy may have changed since the sweep read it.
if last_header and last_header.created_at <= cutoff then
  deleted_count = redis.call('LLEN', keys.events) + get_event_index(state, args.through_seq) + 1
  redis.call('LTRIM', keys.events, deleted_count, -1)
  if #args.idempotency_keys > 0 then redis.call('HDEL', keys.idempotency_keys, unpack(args.idempotency_keys)) end
  for object_key, file_id in iterate_object_members(args.object_members) do
    remove_file(object_key, file_id)
    if not args.has_archive then enqueue_repeated_deletion(object_key, get_file_owners(state)) end
  end
  discount_deleted_events(state, keys.retracted_seqs, last_header)
  save_state(tx)
end

local oldest_event = redis.call('LINDEX', keys.events, 0)
local retention_start = oldest_event and decode_event(oldest_event).created_at or state.updated_at
-- Eviction keeps the last event, so such a conversation must make room for the ones that have more to evict.
if args.eviction_cutoff and retention_start <= cutoff and redis.call('LLEN', keys.events) <= 1 then
  retention_start = context.now
end
set_retention_start(target.conversation_id, retention_start)
return { 'ok', deleted_count }
