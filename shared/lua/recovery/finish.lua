#!lua flags=allow-oom
-- Deletes one batch of stale pointers from the feed, and ends the repair once none remains. The conversation's keys are
-- the staged conversation's.
--
-- Input: FinishRepair
-- Output: whether the repair has ended
-- Errors: those of begin_request and begin_repair_step
--
-- @include request, repair, verification
-- @keys tenant, feed, repair, stale_pointers, state, events, idempotency_keys, retracted_seqs, files
local BATCH_SIZE = 500

local function is_later_entry(entry_id, other_id)
  local milliseconds, sequence = entry_id:match('(%d+)-(%d+)')
  local other_milliseconds, other_sequence = other_id:match('(%d+)-(%d+)')
  if milliseconds == other_milliseconds then return tonumber(sequence) > tonumber(other_sequence) end
  return tonumber(milliseconds) > tonumber(other_milliseconds)
end

local function delete_if_stale(entry)
  local conversation_id = get_entry_pointer(entry).conversation_id
  local packed_stale = redis.call('HGET', keys.stale_pointers, conversation_id)
  if not packed_stale then return end
  local stale = unpack_stale_pointers(packed_stale)
  if is_later_entry(entry[1], stale.through_entry) then
    redis.call('HDEL', keys.stale_pointers, conversation_id)
  elseif is_stale_entry(entry, conversation_id, stale.incarnation, stale.after_seq) then
    redis.call('XDEL', keys.feed, entry[1])
  end
end

local err, tenant = begin_request()
if err then return err end
local step_error, repair = begin_repair_step(args.step)
if step_error then return step_error end

if redis.call('EXISTS', keys.stale_pointers) == 1 then
  local entries = redis.call('XRANGE', keys.feed, '(' .. repair.checked_entry, '+', 'COUNT', BATCH_SIZE)
  for _, entry in ipairs(entries) do
    delete_if_stale(entry)
    repair.checked_entry = entry[1]
  end
  if #entries == BATCH_SIZE then
    save_repair(repair)
    return { 'ok', 0 }
  end
end

redis.call('UNLINK', keys.repair, keys.stale_pointers)
redis.call('UNLINK', keys.state, keys.events, keys.idempotency_keys, keys.retracted_seqs, keys.files)
tenant.archive_version = math.max(tenant.archive_version, repair.version)
tenant.is_repairing = false
tenant.verified_run_id = UNVERIFIED
redis.call('SET', keys.tenant, pack_tenant(tenant))
return { 'ok', 1 }
