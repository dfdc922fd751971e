#!lua flags=allow-oom
-- Moves the acting user's read mark to `up_to`, if that lowers their unread count.
--
-- Input: MarkRead
-- Output: ReadMarkReply
-- Errors: not_participant, read_past_end, and those of begin_authorized_transaction
--
-- @include transaction, read_marks
-- @keys events, retracted_seqs
-- @optimize
local err, tx = begin_authorized_transaction()
if err then return err end
local state = tx.state
local role = get_role(state, context.user_id)
if not role then return { 'not_participant' } end
if args.up_to > state.last_seq then return { 'read_past_end', state.last_seq } end

local old_read_seq = get_read_seq(state, role)
local old_unread_count = count_unread(state, keys.retracted_seqs, role)
local header = old_unread_count > 0 and get_event_header(state, keys.events, args.up_to)
if header then set_read_mark(state, role, header) end
local unread_count = count_unread(state, keys.retracted_seqs, role)

if unread_count >= old_unread_count then
  local result = encode_read_mark_reply { unread_count = old_unread_count, read_seq = old_read_seq }
  -- If the mark is exactly at `up_to`, this may be a retry whose first attempt pushed nothing, so sockets are resynced.
  if args.up_to == old_read_seq then return build_reply(tx, result) end
  return finish_request(tx.account, result)
end

append_event(tx, role, args.content)
save_state(tx)
return build_reply(tx, encode_read_mark_reply { unread_count = unread_count, read_seq = args.up_to })
