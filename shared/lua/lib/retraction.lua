-- Retracting a message, a notice or a note, and correcting a message. A retracted event retains its content, for admins
-- and the archive.
-- @include transaction, read_marks
-- @keys events, retracted_seqs

-- Flags the event `seq` as retracted. Returns false if it is missing or was already flagged.
local function flag_retracted(state, seq, is_message)
  local header, content = get_event_header(state, keys.events, seq)
  if not header or header.is_retracted then return false end
  header.is_retracted = true
  redis.call('LSET', keys.events, get_event_index(state, seq), encode_event(header, content))
  if is_message then record_retraction(state, keys.retracted_seqs, header) end
  return true
end

-- Checks a message that has a correction, or that is sent to a closed conversation, which accepts only corrections.
-- Errors: closed, correction_limit, not_replaceable
local function check_correction(state, message, message_index)
  if is_closed(state) then
    local MAX_LATE_CORRECTIONS = 10
    if message.correction == '' or state.erased_seq > 0 then return { 'closed' } end
    state.late_correction_count = state.late_correction_count + 1
    if state.late_correction_count > MAX_LATE_CORRECTIONS then return { 'correction_limit', MAX_LATE_CORRECTIONS } end
  end
  local correction = unpack_correction(message.correction)
  local header = get_message_header(state, keys.events, correction.seq)
  local is_target = header and (correction.created_at == 0 or correction.created_at == header.created_at)
  if not is_target or header.role ~= RESPONDER then return { 'not_replaceable', message_index } end
end
