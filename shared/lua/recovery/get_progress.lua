#!lua flags=no-writes
-- Reads the state of the repair. The conversation's keys are the staged conversation's.
--
-- Input: GetRepairProgress
-- Output: RepairProgress, or false if no repair is in progress
-- Errors: those of begin_request
--
-- @include request, repair
-- @keys repair, state, tombstones, erasures
local err, tenant = begin_request()
if err then return err end
local packed_repair = redis.call('GET', keys.repair)
if not packed_repair then return { 'ok', false } end

local repair = unpack_repair(packed_repair)
return { 'ok', encode_repair_progress {
  repair = packed_repair,
  retention_cutoff = get_retention_cutoff(tenant, repair.started_at),
  erasure_count = count_erasures(keys.tombstones, keys.erasures),
  staged_state = repair.is_resumable and redis.call('GET', keys.state),
} }
