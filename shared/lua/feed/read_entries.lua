#!lua flags=no-writes
-- Reads the feed entries after a consumer's offset.
--
-- Input: ReadFeedEntries
-- Output: FeedEntries
-- Errors: those of begin_request
--
-- @include request, streams
-- @keys feed
local err = begin_request()
if err then return err end

local entries, is_reset = get_entries_after(keys.feed, args.after_id, args.count)
local values = {}
for _, entry in ipairs(entries) do
  local fields = entry[2]
  append_feed_entry(values, { id = entry[1], value = fields[2], actor = fields[4] })
end
return { 'ok', encode_feed_entries { is_reset = is_reset, entries = values } }
