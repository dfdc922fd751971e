#!lua flags=allow-oom
-- Summarizes the named queues, and then the next non-empty ones in the index. Each takes logarithmic time.
--
-- Input: ListQueues
-- Output: a flat list of QueueDetails
-- Errors: those of begin_read_request
--
-- @include quotas, indexes
-- @keys indexes
local function append_queue(queues, name)
  local prefix = format_queue_member(name, '')
  append_queue_details(queues, {
    name = name,
    waiting_count = redis.call('ZLEXCOUNT', keys.indexes, '(' .. prefix, '(' .. prefix .. '\255'),
    first_entry = get_index_page(prefix, '', 1)[1],
  })
end

-- Returns the name of the first non-empty queue after `name`, or nil. No queue has the name '', so that is the start.
local function find_next_queue(name)
  -- This is the part of a member before the queue's name.
  local prefix = format_queue_member('', ''):sub(1, -2)
  local after_entry = name == '' and '' or format_queue_member(name, '\255'):sub(#prefix + 1)
  local entry = get_index_page(prefix, after_entry, 1)[1]
  return entry and entry:match('^[^:]*')
end

local err, _, account = begin_read_request()
if err then return err end

local queues = {}
for _, name in ipairs(args.names) do
  append_queue(queues, name)
end
local name = args.after_name
for _ = 1, args.count do
  name = find_next_queue(name)
  if not name then break end
  append_queue(queues, name)
end
charge_read_quota(account, #args.names, 0)
return finish_request(account, queues)
