#!lua flags=allow-oom
-- Queues objects for deletion that only the archive referred to.
--
-- Input: EnqueueDeletions
-- Output: none
-- Errors: those of begin_request
--
-- @include request, deletion_queue
local err = begin_request()
if err then return err end

for _, object_key in ipairs(args.object_keys) do
  enqueue_repeated_deletion(object_key, args.owners)
end
return { 'ok', 0 }
