#!lua flags=allow-oom
-- Reads the state, the first event, the last message and the unread counts of each conversation, until the reply passes
-- MAX_PAGE_BYTES. It omits a conversation that does not exist or that the acting user may not read.
--
-- Input: DescribeConversations
-- Output: DescribeReply
-- Errors: those of begin_read_request
--
-- @include quotas, permissions, events, read_marks
-- @keys active_erasures
-- @each state, events, retracted_seqs
-- @optimize

-- A conversation counts as this many items in the read quota.
local ITEMS_PER_CONVERSATION = 4

local err, tenant, account = begin_read_request()
if err then return err end

local conversations, processed_count, byte_count = {}, 0, 0
while processed_count < ITEM_COUNT and byte_count < MAX_PAGE_BYTES do
  processed_count = processed_count + 1
  local item_keys = get_item_keys(processed_count)
  local packed_state = redis.call('GET', item_keys.state)
  local state = packed_state and unpack_state(packed_state)
  if can_read(state) then
    local first_event = get_first_event(state, item_keys.events)
    local last_message = get_event(state, item_keys.events, state.last_message_seq)
    append_conversation_details(conversations, {
      index = processed_count - 1,
      state = packed_state,
      first_event = first_event,
      last_message = last_message,
      asker_unread_count = math.max(count_unread(state, item_keys.retracted_seqs, ASKER), 0),
      responder_unread_count = math.max(count_unread(state, item_keys.retracted_seqs, RESPONDER), 0),
    })
    byte_count = byte_count + #packed_state + #(first_event or '') + #(last_message or '')
  end
end

local result = encode_describe_reply {
  shares_presence = tenant.share_presence == 1,
  processed_count = processed_count,
  conversations = conversations,
  has_active_erasures = redis.call('EXISTS', keys.active_erasures) == 1,
}
-- An empty result becomes a 404, and a rejected request must not change the account.
if #conversations == 0 then return { 'ok', result } end
charge_read_quota(account, ITEMS_PER_CONVERSATION * processed_count, byte_count)
return finish_request(account, result)
