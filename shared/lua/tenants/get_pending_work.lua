#!lua flags=allow-oom
-- Reads the first batch of each kind of work that the sweep has to do in one tenant.
--
-- Input: GetPendingWork
-- Output: PendingWorkReply
-- Errors: those of begin_request
--
-- @include request, streams, format_v1, verification
-- @keys feed, retention_index, timers, offsets, outbox_pending, deletion_queue, unfinished_erasures
local function get_members_up_to(sorted_set_key, max_score, count)
  return redis.call('ZRANGE', sorted_set_key, 0, max_score, 'BYSCORE', 'LIMIT', 0, count)
end

local err, tenant = begin_request()
if err then return err end

local cutoff = get_purge_cutoff(tenant, context.now, args.eviction_cutoff)
local oldest_entry_time = cutoff >= 0 and get_oldest_entry_time(keys.feed)
return { 'ok', encode_pending_work {
  retention_cutoff = cutoff,
  due_timers = get_members_up_to(keys.timers, context.now, args.batch_size),
  format_v1_deadlines = find_format_v1_deadlines(args.batch_size),
  expired_members = get_members_up_to(keys.retention_index, cutoff, args.batch_size),
  feed_end = get_last_entry_id(keys.feed),
  has_expired_feed_entries = oldest_entry_time and oldest_entry_time <= cutoff,
  offsets = redis.call('HGETALL', keys.offsets),
  has_pending_deliveries = redis.call('EXISTS', keys.outbox_pending) == 1,
  has_queued_deletions = redis.call('EXISTS', keys.deletion_queue) == 1,
  unfinished_erasure_keys = get_members_up_to(keys.unfinished_erasures, '+inf', args.batch_size),
  archive_version = tenant.archive_version,
  has_policy_changes = tenant.changed_policy_fields ~= 0,
  is_verified = is_verified(tenant),
  has_run_id = tenant.verified_run_id ~= UNKNOWN_RUN_ID,
  is_repairing = tenant.is_repairing,
} }
