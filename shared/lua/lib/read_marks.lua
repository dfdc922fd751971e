-- Read marks and unread counts. A retracted message is not unread, so each is in a sorted set: the asker's scored by
-- its seq, and the responder's by its negated seq.

local function record_retraction(state, retracted_key, header)
  state.has_retractions = true
  local score = header.role == ASKER and header.seq or -header.seq
  redis.call('ZADD', retracted_key, score, header.seq)
end

local function count_retractions(state, retracted_key, min_score, max_score)
  if not state.has_retractions then return 0 end
  return redis.call('ZCOUNT', retracted_key, min_score, max_score)
end

-- Returns the number of the other participant's messages after the read mark of `reader_role`.
local function count_unread(state, retracted_key, reader_role)
  if reader_role == ASKER then
    local retracted_count = count_retractions(state, retracted_key, '-inf', -state.asker_read_seq - 1)
    return state.responder_message_count - state.asker_read_count - retracted_count
  end
  local retracted_count = count_retractions(state, retracted_key, state.responder_read_seq + 1, '+inf')
  return state.asker_message_count - state.responder_read_count - retracted_count
end

local function get_read_seq(state, reader_role)
  return reader_role == ASKER and state.asker_read_seq or state.responder_read_seq
end

-- Moves the read mark of `reader_role` to the event that has `header`.
local function set_read_mark(state, reader_role, header)
  if reader_role == ASKER then
    state.asker_read_seq = header.seq
    state.asker_read_count = header.responder_message_count
  else
    state.responder_read_seq = header.seq
    state.responder_read_count = header.asker_message_count
  end
end

-- Call when the events through the one that has `header` are deleted, so that they do not count as unread. The read
-- marks do not move.
local function discount_deleted_events(state, retracted_key, header)
  state.asker_read_count = math.max(state.asker_read_count, header.responder_message_count)
  state.responder_read_count = math.max(state.responder_read_count, header.asker_message_count)
  if state.has_retractions then redis.call('ZREMRANGEBYSCORE', retracted_key, -header.seq, header.seq) end
end
