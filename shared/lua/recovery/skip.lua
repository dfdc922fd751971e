#!lua flags=allow-oom
-- Records that the repair is complete through a conversation id.
--
-- Input: SkipConversations
-- Output: none
-- Errors: those of begin_repair_step
--
-- @include repair
local err, repair = begin_repair_step(args.step)
if err then return err end

repair.through_id = args.through_id
save_repair(repair)
return { 'ok', 0 }
