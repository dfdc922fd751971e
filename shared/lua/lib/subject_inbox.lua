-- The end of the subject's inbox, from which a client polls after it has read a list of the subject's conversations.
-- @include streams, retention
-- @keys subject_inbox, scratch

-- Returns the id of the last entry, or false. An empty inbox gets a sentinel entry only if it is the acting user's own.
local function get_subject_inbox_end(is_own_inbox)
  local last_entry_id = get_last_entry_id(keys.subject_inbox)
  if last_entry_id or not is_own_inbox then return last_entry_id end
  track_user(context.user_id, context.now)
  return add_sentinel_entry(keys.subject_inbox, keys.scratch, context.now)
end
