#!lua flags=allow-oom
-- Reads one page of the subject's conversation list, latest activity first, and the end of their inbox.
--
-- Input: ListUserConversations
-- Output: UserListReply
-- Errors: those of begin_read_request
--
-- @include quotas, subject_inbox
-- @keys timers, subject_conversation_list
local err, _, account = begin_read_request()
if err then return err end

-- An open conversation has a positive score, and a closed one a negative score. One that is past its deadline is
-- reported as closed, but keeps its positive score until the sweep fires its timer.
local list_key = keys.subject_conversation_list
local open, closed = {}, {}
if args.includes_open or redis.call('ZCOUNT', keys.timers, 0, context.now) > 0 then
  local max_score = '(' .. args.before_score
  open = redis.call('ZRANGE', list_key, max_score, '(0', 'BYSCORE', 'REV', 'LIMIT', 0, args.count, 'WITHSCORES')
end
if args.includes_closed then
  local min_score = '(-' .. args.before_score
  closed = redis.call('ZRANGE', list_key, min_score, '(0', 'BYSCORE', 'LIMIT', 0, args.count, 'WITHSCORES')
end

local last_entry_id = get_subject_inbox_end(args.is_own_list)
local conversation_count = (#open + #closed) / 2
charge_read_quota(account, conversation_count, 0)
return finish_request(account, encode_user_list_reply { last_entry_id = last_entry_id, open = open, closed = closed })
