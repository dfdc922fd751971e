#!lua flags=allow-oom
-- Erases a conversation, whether or not Redis holds it, and makes the archive do the same.
--
-- Input: EraseConversation
-- Output: none
-- Errors: those of begin_transaction and check_participants
--
-- @include erasure
-- @keys feed, tombstones
local err, tx = begin_transaction()
err = err or check_participants(tx)
if err then return err end
local state = tx.state

-- The archive may hold conversations with this id that have left Redis. A tombstone, which is a feed pointer with
-- seq 0, makes it erase them. Other readers of the feed skip it.
local live_incarnation = state and state.incarnation or 0
local created_at = state and state.updated_at or context.now
local tombstone = pack_pointer {
  incarnation = live_incarnation,
  seq = 0,
  created_at = created_at,
  size = 0,
  conversation_id = target.conversation_id,
}
local feed_entry = redis.call('XADD', keys.feed, '*', '', tombstone, 'actor', context.user_id)
-- Reads of the archive apply this copy until the sweep has applied the tombstone.
redis.call('ZADD', keys.tombstones, feed_entry:match('%d+'), pack_tombstone {
  live_incarnation = live_incarnation,
  created_at = created_at,
  feed_entry = feed_entry,
  conversation_id = target.conversation_id,
  actor = context.user_id,
})

if not state then
  erase_orphaned_keys()
elseif state.erased_seq == state.last_seq then
  -- No event follows the last erasure, but an upload may have been created since.
  enqueue_files_deletion(target.conversation_id, get_file_owners(state))
else
  erase_conversation(tx, args.contents)
  save_state(tx)
end
return build_reply(tx, 0)
