#!lua flags=allow-oom
-- Reads one page of the consultations that need an answer from the subject, and the end of the subject's inbox.
--
-- Input: ListResponderConversations
-- Output: IndexPageReply
-- Errors: those of begin_read_request
--
-- @include quotas, indexes, subject_inbox
local err, _, account = begin_read_request()
if err then return err end

local entries = get_index_page(format_responder_member(args.user_id, ''), args.after_entry, args.count)
local last_entry_id = get_subject_inbox_end(args.user_id == context.user_id)
charge_read_quota(account, #entries, 0)
return finish_request(account, encode_index_page_reply { last_entry_id = last_entry_id, entries = entries })
