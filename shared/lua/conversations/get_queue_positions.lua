#!lua flags=no-writes
-- Finds the positions of consultations in their queues. The script that read their states has authorized the request.
--
-- Input: GetQueuePositions
-- Output: each position, from 1
-- Errors: none
--
-- @keys indexes
local positions = {}
for index, queued in ipairs(args.consultations) do
  local min_member = '(' .. format_queue_member(queued.queue, '')
  local max_member = '(' .. format_queue_member(queued.queue, queued.entry)
  positions[index] = redis.call('ZLEXCOUNT', keys.indexes, min_member, max_member) + 1
end
return { 'ok', positions }
