-- Per-user quotas. Each has a fixed window, which starts with its first use. Except for a batch, a charge changes only
-- the unpacked account, which is saved if the request succeeds. An error has the limit and the time until the reset.
-- @include request
-- @keys account

-- Adds `amount` to the usage of a window, after starting a new window if that one has ended.
-- Returns the window's start and its usage.
local function add_to_window(window_start, usage, amount, duration_ms, now)
  if now >= window_start + duration_ms then return now, amount end
  return window_start, usage + amount
end

-- Returns the bytes that Redis stores beside an event's content: a header, a receipt and three pointers.
local function get_event_overhead(conversation_id)
  return 240 + 3 * #conversation_id
end

-- Charges `message_count` and `byte_count` to `messages_per_minute` and `bytes_per_day`, or returns an error.
local function charge_send_quota(tenant, account, message_count, byte_count)
  if context.can_bypass_limits then return end
  local now = context.now
  local max_messages, max_bytes = tenant.messages_per_minute, tenant.bytes_per_day
  if message_count > max_messages then return { 'batch_exceeds_message_quota', max_messages } end
  if byte_count > max_bytes then return { 'batch_exceeds_byte_quota', max_bytes } end

  account.message_window_start, account.message_count =
    add_to_window(account.message_window_start, account.message_count, message_count, MINUTE_MS, now)
  account.send_window_start, account.sent_bytes =
    add_to_window(account.send_window_start, account.sent_bytes, byte_count, DAY_MS, now)
  account.is_dirty = true
  if account.message_count > max_messages then
    return { 'too_many_messages', max_messages, account.message_window_start + MINUTE_MS - now }
  end
  if account.sent_bytes > max_bytes then
    return { 'too_many_bytes', max_bytes, account.send_window_start + DAY_MS - now }
  end
end

-- Charges a large batch, whether it is then stored, a duplicate or rejected, since each costs Redis the same. The
-- limit leaves room for a whole day's `bytes_per_day`, so only batches that store nothing can exhaust it.
-- The charge is saved at once, so call this before anything else reads the account.
-- Errors: too_many_batch_bytes, and those of begin_request
local function charge_batch_quota(byte_count)
  local err, tenant = begin_request()
  if err then return err end
  local MAX_UNSTORED_BYTES = 8 * 1024 * 1024
  local now, max_bytes = context.now, tenant.bytes_per_day + MAX_UNSTORED_BYTES

  -- The account from `begin_request` may have a new login, which must not be saved, since the request may be rejected.
  local account = unpack_batch_account(redis.call('GET', keys.account) or '')
  account.batch_window_start, account.batch_bytes =
    add_to_window(account.batch_window_start, account.batch_bytes, byte_count, MINUTE_MS, now)
  if account.batch_bytes > max_bytes then
    return { 'too_many_batch_bytes', max_bytes, account.batch_window_start + MINUTE_MS - now }
  end
  redis.call('SET', keys.account, pack_batch_account(account))
  track_user(context.user_id, now)
end

-- Charges `file_size` to `file_bytes_per_day`, or returns an error.
local function charge_upload_quota(tenant, account, file_size)
  if context.can_bypass_limits then return end
  local now, max_bytes = context.now, tenant.file_bytes_per_day
  if file_size > max_bytes then return { 'file_exceeds_quota', max_bytes } end

  account.upload_window_start, account.uploaded_bytes =
    add_to_window(account.upload_window_start, account.uploaded_bytes, file_size, DAY_MS, now)
  account.is_dirty = true
  if account.uploaded_bytes > max_bytes then
    return { 'too_many_file_bytes', max_bytes, account.upload_window_start + DAY_MS - now }
  end
end

-- Returns an error if the user has used up `read_bytes_per_minute`, which keeps one user from saturating the shard.
-- A read's cost is known only afterwards, so `charge_read_quota` adds it.
local function check_read_quota(tenant, account)
  if context.can_bypass_limits then return end
  local now, max_bytes = context.now, tenant.read_bytes_per_minute

  account.read_window_start, account.read_bytes =
    add_to_window(account.read_window_start, account.read_bytes, 0, MINUTE_MS, now)
  if account.read_bytes >= max_bytes then
    return { 'too_many_reads', max_bytes, account.read_window_start + MINUTE_MS - now }
  end
end

-- As `begin_request`, followed by `check_read_quota`.
local function begin_read_request()
  local err, tenant, account = begin_request()
  return err or check_read_quota(tenant, account), tenant, account
end

-- Charges a read. The work that Redis does for the request and for each item is converted to bytes.
local function charge_read_quota(account, item_count, byte_count)
  if context.can_bypass_limits then return end
  local BYTES_PER_REQUEST, BYTES_PER_ITEM = 4096, 512
  local cost = BYTES_PER_REQUEST + item_count * BYTES_PER_ITEM + math.min(byte_count, MAX_PAGE_BYTES)
  account.read_bytes = account.read_bytes + cost
  account.is_dirty = true
end
