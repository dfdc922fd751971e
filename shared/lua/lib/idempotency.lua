-- Grants, assignments, notices, notes and voids are each applied once. Their idempotency keys share a hash with those
-- of messages.
-- @include transaction
-- @keys idempotency_keys

-- Returns the value that an earlier request recorded under `idempotency_key`, or false.
local function get_recorded_request(idempotency_key)
  return redis.call('HGET', keys.idempotency_keys, idempotency_key)
end

local function record_request(state, idempotency_key, value)
  state.request_count = state.request_count + 1
  redis.call('HSET', keys.idempotency_keys, idempotency_key, value)
end

-- True if the hash has fewer fields than the state has counted, so that a retry could pass for a new request.
local function has_lost_idempotency_keys(state)
  if state.request_count == 0 then return false end
  return redis.call('HLEN', keys.idempotency_keys) < count_messages(state) + state.request_count
end

-- Returns the reply for a notice or a note that `get_recorded_request` has found.
-- Errors: id_reused
local function build_duplicate_reply(tx, packed_receipt, digest)
  if unpack_receipt(packed_receipt).digest ~= digest then return { 'id_reused' } end
  return build_reply(tx, encode_receipt_reply { is_duplicate = true, receipt = packed_receipt })
end

-- Appends a notice or a note, records its receipt, saves the state and returns the reply.
local function store_with_receipt(tx, role, content, idempotency_key, digest)
  local state = tx.state
  append_event(tx, role, content)
  local packed_receipt = pack_receipt { seq = state.last_seq, created_at = state.updated_at, digest = digest }
  record_request(state, idempotency_key, packed_receipt)
  restart_retention(tx)
  save_state(tx)
  return build_reply(tx, encode_receipt_reply { is_duplicate = false, receipt = packed_receipt })
end
