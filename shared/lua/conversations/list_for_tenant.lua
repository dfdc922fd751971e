#!lua flags=allow-oom
-- Reads one page of an index of open consultations (see lib/indexes.lua), and the end of the feed.
--
-- Input: ListTenantConversations
-- Output: IndexPageReply
-- Errors: those of begin_request
--
-- @include request, streams, indexes
-- @keys feed, scratch
local err, _, account = begin_request()
if err then return err end

local entries = get_index_page(args.index_prefix, args.after_entry, args.count)
local last_entry_id = get_last_entry_id(keys.feed) or add_sentinel_entry(keys.feed, keys.scratch, context.now)
return finish_request(account, encode_index_page_reply { last_entry_id = last_entry_id, entries = entries })
