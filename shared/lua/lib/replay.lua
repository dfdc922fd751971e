-- Appending a `ReplayedEvent` to the staged conversation, by the rules that apply to a request. It writes only the
-- conversation's own keys: no pointers, timers or indexes.
-- @include assignment, erasure, retraction
-- @keys events, idempotency_keys, files

-- Each `replay_*` function applies an event to the state just before it is appended. It may return new content.

-- A message from after the loss is never dropped. If the restored events leave no room for it, it is stored as free.
-- Also returns whether it spends a round.
local function replay_message(state, event)
  local is_rejected = not event.is_restored and not event.is_free
    and (is_closed(state) or event.role == ASKER and check_round_limits(state, 1))
  if is_rejected then event.is_free = true end
  local spent_round = apply_round_rule(state, event.role, event)
  if event.role == ASKER then
    state.asker_message_count = state.asker_message_count + 1
  else
    state.responder_message_count = state.responder_message_count + 1
  end
  state.last_message_seq = state.last_seq + 1
  return is_rejected and event.fallback_content, spent_round
end

local function replay_grant(state, event)
  if event.is_responder_grant then state.responder_granted_rounds = state.responder_granted_rounds + event.rounds end
  if state.rounds >= 0 then state.rounds = state.rounds + event.rounds end
  -- The initial `ttl_seconds` includes the restored extensions.
  if event.is_restored or is_closed(state) then return end
  state.ttl_seconds = state.ttl_seconds + event.extend_seconds
  update_deadline(state)
end

local function replay_read_mark(state, event)
  local header = event.target_seq > get_read_seq(state, event.role)
    and get_event_header(state, keys.events, event.target_seq)
  if header then set_read_mark(state, event.role, header) end
end

local function replay_assignment(state, event)
  if event.is_restored then
    -- The initial state includes the restored assignments.
    reset_responder_turn(state)
  else
    set_responder(state, event.responder)
    state.queue = event.queue
  end
end

-- Whether the responder has sent a billable message after `seq` that is unretracted or has spent a round.
local function has_later_answer(state, seq)
  for later_seq = seq + 1, state.last_answer_seq do
    local header = get_message_header(state, keys.events, later_seq)
    local is_billable = header and header.role == RESPONDER and not header.is_replayed_as_free
    if is_billable and (header.spent_round or not header.is_retracted) then return true end
  end
  return false
end

local function replay_retraction(state, event)
  local seq = event.target_seq
  local header = get_message_header(state, keys.events, seq)
  flag_retracted(state, seq, header)
  if not event.voids_round then return end
  if not (header and header.spent_round) then return not event.is_restored and event.fallback_content end

  -- The wait is taken to start with the event before the answer.
  local question = get_event_header(state, keys.events, seq - 1) or header
  void_round(state, {
    last_withdrawn_seq = has_later_answer(state, seq) and 0 or state.last_answer_seq,
    previous_answer_seq = 0,
    question_at = question.created_at,
  })
end

local function replay_closing(state, event)
  local is_expired = set_close_reason(state)
  if is_expired and not event.is_restored then
    event.role = NO_ROLE
    return event.fallback_content
  end
end

local function record_idempotency_key(state, event)
  local value = event.idempotency_value
  if event.has_receipt then
    value = pack_receipt { seq = state.last_seq, created_at = state.updated_at, digest = value }
  end
  local is_new = redis.call('HSETNX', keys.idempotency_keys, event.idempotency_key, value) == 1
  if is_new and event.kind ~= 'message' then state.request_count = state.request_count + 1 end
end

-- Returns the content to store if it is not `event.content`, and whether the event spends a round.
local function apply_event(state, event)
  local kind = event.kind
  if kind == 'message' then return replay_message(state, event) end
  if kind == 'granted' then return replay_grant(state, event) end
  if kind == 'read' then return replay_read_mark(state, event) end
  if kind == 'assigned' then return replay_assignment(state, event) end
  if kind == 'retracted' then return replay_retraction(state, event) end
  if kind == 'closed' then return replay_closing(state, event) end
end

local function flag_free(encoded_event)
  local header, content = decode_event(encoded_event)
  header.is_replayed_as_free = true
  return encode_event(header, content)
end

local function replay_event(state, event)
  local closed_event = event.kind == 'erased' and get_closed_event(state)
  if event.is_restored and event.seq > state.last_seq + 1 then
    -- The list may have no holes, and the events in between are erased, trimmed or lost.
    redis.call('UNLINK', keys.events)
    state.last_seq = event.seq - 1
  end
  state.updated_at = math.max(state.updated_at, event.created_at)

  local content, spent_round = apply_event(state, event)
  if event.is_restored then
    state.expires_at = event.expires_at
    if event.rounds_left >= 0 then state.rounds = state.rounds_used + event.rounds_left end
  end
  local encoded_event = encode_next_event(state, event.role, content or event.content, spent_round)
  redis.call('RPUSH', keys.events, event.is_free and flag_free(encoded_event) or encoded_event)

  if event.idempotency_key ~= '' then record_idempotency_key(state, event) end
  if event.kind == 'closed' then state.closed_seq = state.last_seq end
  if event.kind == 'erased' then
    delete_erased_events(state, closed_event)
    redis.call('UNLINK', keys.files)
  end
end
