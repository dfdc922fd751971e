#!lua flags=no-writes
-- Reads the memory usage of the tenant's shard. `INFO` has no key, so this is a script in order to run on that shard.
--
-- Input: GetMemoryUsage
-- Output: MemoryUsage
-- Errors: those of begin_request
--
-- @include request
local function get_info_field(info, name)
  return tonumber(info:match('\n' .. name .. ':(%d+)') or 0)
end

local err = begin_request()
if err then return err end

local info = redis.call('INFO', 'memory')
return { 'ok', encode_memory_usage {
  used_bytes = get_info_field(info, 'used_memory') - get_info_field(info, 'mem_not_counted_for_evict'),
  max_bytes = get_info_field(info, 'maxmemory'),
} }
