-- Erasing a conversation. Its idempotency keys stay, so that a retry of an earlier request is still a duplicate.
-- @include closing, deletion_queue
-- @keys events, idempotency_keys, retracted_seqs

-- Returns a falsy value if there is no `closed` event.
local function get_closed_event(state)
  if is_erased_consultation(state) then return redis.call('LINDEX', keys.events, 0) end
  return get_event(state, keys.events, state.closed_seq)
end

-- Call just after appending `erased`. Retains only that event and `closed_event`.
local function delete_erased_events(state, closed_event)
  -- The list is trimmed and never deleted: while its slot is migrating, using a deleted key aborts the script halfway.
  redis.call('LTRIM', keys.events, -1, -1)
  if closed_event then redis.call('LPUSH', keys.events, closed_event) end
  redis.call('UNLINK', keys.retracted_seqs)

  state.has_retractions = false
  state.last_message_seq = 0
  state.erased_seq = state.last_seq
  state.open_digest = ('\0'):rep(#state.open_digest)
  state.asker_read_count = state.responder_message_count
  state.responder_read_count = state.asker_message_count
end

-- Closes the conversation if it is an open consultation, deletes its files and all its events but `closed`, and appends
-- `erased`. `contents` is an `ErasureContents`. The caller saves the state.
local function erase_conversation(tx, contents)
  local state = tx.state
  enqueue_files_deletion(target.conversation_id, get_file_owners(state))
  if not is_direct(state) and state.closed_seq == 0 then
    close_conversation(tx, contents.closed_content, contents.expired_content)
  end
  local closed_event = get_closed_event(state)
  append_event(tx, NO_ROLE, contents.erased_content)
  delete_erased_events(state, closed_event)
  restart_retention(tx)
end

-- Deletes the remaining keys of a conversation whose state is missing.
local function erase_orphaned_keys()
  enqueue_files_deletion(target.conversation_id, '')
  redis.call('UNLINK', keys.events, keys.idempotency_keys, keys.retracted_seqs)
end
