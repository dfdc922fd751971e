#!lua flags=allow-oom
-- Moves claimed deliveries from the schedule to the deferred set, without an attempt.
--
-- Input: DeferDeliveries
-- Output: none
-- Errors: those of begin_request
--
-- @include request, outbox
-- @keys outbox_schedule, outbox_deferred
local err = begin_request()
if err then return err end

for _, deferral in ipairs(args.deferrals) do
  local delivery = deferral.delivery
  if redis.call('ZREM', keys.outbox_schedule, delivery) == 1 then
    if deferral.is_first_attempt then delivery = set_first_attempt_time(delivery, 0) end
    redis.call('ZADD', keys.outbox_deferred, deferral.rank, delivery)
  end
end
return { 'ok', 0 }
