#!lua flags=allow-oom
-- Deletes a conversation that is past retention.
--
-- Input: PurgeConversation
-- Output: PurgeProgress
-- Errors: those of load_transaction and check_participants
--
-- @include transaction, files, deletion_queue, outbox
-- @keys retention_index, deletion_queue, state, events, idempotency_keys, retracted_seqs, files, objects
local OBJECT_BATCH_SIZE = 200

-- Queues the unsent files among one batch of the objects, since the archive has no record of them. Returns the index
-- of the next batch, if there is one.
local function enqueue_unsent_files(owners, first_index)
  local members = redis.call('ZRANGE', keys.objects, first_index, first_index + OBJECT_BATCH_SIZE - 1)
  local next_index = first_index
  for _, member in ipairs(members) do
    local object_key, file_id = iterate_object_members(member)()
    local upload_expires_at = get_upload_expiry(object_key, file_id, target.conversation_id)
    if upload_expires_at then
      remove_file(object_key, file_id)
      enqueue_repeated_deletion(object_key, owners, upload_expires_at)
    else
      next_index = next_index + 1
    end
  end
  if #members == OBJECT_BATCH_SIZE then return next_index end
end

local function build_skip_reply(next_object_index)
  return { 'ok', encode_purge_progress { is_purged = false, next_object_index = next_object_index } }
end

local err, tx = load_transaction()
err = err or check_participants(tx)
if err then return err end

-- The conversation or the policy may have changed since the sweep read them.
local member = format_conversation_retention(target.conversation_id)
local cutoff = get_purge_cutoff(tx.tenant, context.now, args.eviction_cutoff)
local retention_start = tonumber(redis.call('ZSCORE', keys.retention_index, member) or -1)
if retention_start < 0 or retention_start > cutoff then return build_skip_reply() end
if tx.state and tx.state.last_seq ~= args.consumed_seq then return build_skip_reply() end
if apply_webhook_hold(args.webhook_hold, target.conversation_id, cutoff) then return build_skip_reply() end

if args.has_archive then
  -- The objects stay in the bucket for the archive. Erased ones must first move from `objects` to the deletion queue.
  local deletion_member = format_conversation_deletion(target.conversation_id)
  if redis.call('SISMEMBER', keys.deletion_queue, deletion_member) == 1 then return build_skip_reply() end
  local next_object_index = enqueue_unsent_files(get_file_owners(tx.state), args.object_index)
  if next_object_index then return build_skip_reply(next_object_index) end
  redis.call('UNLINK', keys.files, keys.objects)
else
  enqueue_files_deletion(target.conversation_id, get_file_owners(tx.state))
end
redis.call('UNLINK', keys.state, keys.events, keys.idempotency_keys, keys.retracted_seqs)
redis.call('ZREM', keys.retention_index, member)
for _, participant in pairs { tx.user, tx.peer } do
  redis.call('ZREM', participant.list_key, target.conversation_id)
  -- This may have been the user's last conversation, so the sweep must check them again.
  redis.call('ZADD', keys.retention_index, 0, format_user_retention(participant.user_id))
end
return { 'ok', encode_purge_progress { is_purged = true } }
