#!lua flags=allow-oom
-- Appends events to the staged conversation, whose id is empty. No request can name that id.
--
-- Input: StageEvents
-- Output: ConversationState
-- Errors: those of begin_repair_step
--
-- @include repair, replay
-- @keys state, events, idempotency_keys, retracted_seqs, files
-- @whole state
local err, repair = begin_repair_step(args.step)
if err then return err end
if args.is_first then
  redis.call('UNLINK', keys.events, keys.idempotency_keys, keys.retracted_seqs, keys.files)
  repair.reminded_deadline = 0
end

local state = unpack_state(args.state)
for _, event in ipairs(args.events) do
  replay_event(state, event)
  if event.kind == 'expiring' then repair.reminded_deadline = state.expires_at end
end
for _, file in ipairs(args.files) do
  if unpack_file(file.record).message_seq > state.erased_seq then
    redis.call('HSET', keys.files, file.file_id, file.record)
  end
end

local packed_state = pack_state(state)
redis.call('SET', keys.state, packed_state)
repair.is_resumable = args.is_resumable
save_repair(repair)
return { 'ok', packed_state }
