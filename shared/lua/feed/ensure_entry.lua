#!lua flags=allow-oom
-- Adds a sentinel entry to the feed if it is empty.
--
-- Input: EnsureFeedEntry
-- Output: the id of the feed's last entry
-- Errors: those of begin_request
--
-- @include request, streams
-- @keys feed, scratch
local err = begin_request()
if err then return err end

return { 'ok', get_last_entry_id(keys.feed) or add_sentinel_entry(keys.feed, keys.scratch, context.now) }
