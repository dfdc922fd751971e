#!lua flags=allow-oom
-- Closes a consultation. Does nothing if it is closed or past its deadline.
--
-- Input: CloseConversation
-- Output: ConversationSnapshot
-- Errors: direct_conversation, and those of begin_authorized_transaction
--
-- @include closing
local err, tx = begin_authorized_transaction()
if err then return err end
if is_direct(tx.state) then return { 'direct_conversation' } end

if not is_closed(tx.state) then
  close_conversation(tx, args.content)
  save_state(tx)
end
return build_reply(tx, get_snapshot(tx))
