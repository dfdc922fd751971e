#!lua flags=allow-oom
-- Starts the erasure of the subject user, once for each erasure id.
--
-- Input: RequestErasure
-- Output: ErasureProgress
-- Errors: id_reused, erasure_in_progress, and those of begin_request
--
-- @include request, streams
-- @keys feed, timers, erasures, active_erasures
-- @keys subject_account, subject_conversation_list, subject_erasure_backlog, subject_latest_erasure
local MAX_COPIED_CONVERSATIONS = 1000

local function count_members(sorted_set_key)
  return redis.call('ZCOUNT', sorted_set_key, '-inf', '+inf')
end

-- Adds the user's conversations to the backlog, in bounded time. That snapshot defines exactly which conversations
-- precede the request, without relying on any clock. A long list is moved instead of copied, and the conversations
-- that the erasure retains return to it as they are processed.
local function fill_backlog()
  local list_key, backlog_key = keys.subject_conversation_list, keys.subject_erasure_backlog
  if count_members(list_key) <= MAX_COPIED_CONVERSATIONS then
    for _, conversation_id in ipairs(redis.call('ZRANGE', list_key, 0, -1)) do
      redis.call('ZADD', backlog_key, 0, conversation_id)
    end
  elseif redis.call('EXISTS', backlog_key) == 0 then
    redis.call('RENAME', list_key, backlog_key)
  else
    return { 'erasure_in_progress' }
  end
end

local err, _, account = begin_request()
if err then return err end

local packed_erasure = redis.call('HGET', keys.erasures, args.erasure_key)
if packed_erasure then
  local erasure = unpack_erasure(packed_erasure)
  if erasure.digest ~= args.digest then return { 'id_reused' } end
  return finish_request(account, encode_erasure_progress {
    is_done = erasure.user_id == '',
    conversation_count = erasure.has_conversation_count and erasure.conversation_count,
  })
end

err = fill_backlog()
if err then return err end
local conversation_count = count_members(keys.subject_erasure_backlog)
if conversation_count > 0 then
  local subject_account = unpack_account(redis.call('GET', keys.subject_account) or '')
  subject_account.erasure_requested_at = math.max(subject_account.erasure_requested_at, context.now)
  redis.call('MSET', keys.subject_account, pack_account(subject_account), keys.subject_latest_erasure, args.erasure_key)
end
local feed_entry = redis.call('XADD', keys.feed, '*', '', build_sentinel_pointer(context.now))
redis.call('HSET', keys.erasures, args.erasure_key, pack_erasure {
  digest = args.digest,
  user_id = args.user_id,
  actor = context.user_id,
  requested_at = context.now,
  feed_entry = feed_entry,
  has_conversation_count = true,
  conversation_count = conversation_count,
})
redis.call('SADD', keys.active_erasures, args.erasure_key)
redis.call('ZADD', keys.timers, 0, format_erasure_timer(args.erasure_key))
return finish_request(account, encode_erasure_progress { is_done = false, conversation_count = conversation_count })
