-- Changing a consultation's responder.
-- @include transaction, read_marks
-- @keys events

-- A new responder has invited no reply, and everything after the last answer is unread for them.
local function reset_responder_turn(state)
  state.reply_invited = false
  local last_answer_header = get_event_header(state, keys.events, state.last_answer_seq) or unpack_header('')
  set_read_mark(state, RESPONDER, last_answer_header)
end

-- Call just before appending the `assigned` event, and before changing `state.queue`. `responder` is '' for a queue.
local function set_responder(state, responder)
  local past_assignment = pack_assignment_record {
    end_seq = state.last_seq + 1,
    responder = state.responder,
    queue = state.queue,
  }
  state.past_assignments = state.past_assignments .. pack_list_item { packed = past_assignment }
  state.assignment_count = state.assignment_count + 1
  state.responder = responder
  reset_responder_turn(state)
end
