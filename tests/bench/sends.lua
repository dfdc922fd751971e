-- A wrk script that cycles through the requests in a file, inserting a new UUID into each.
-- For each request, the file has the bytes before and after the UUID, each terminated by NUL.
-- luacheck: std luajit, globals init request done
local prefixes, suffixes, index = {}, {}, 0
local random = math.random

function init(arguments)
  for prefix, suffix in assert(io.open(arguments[1])):read('*a'):gmatch('(%Z+)%z(%Z+)%z') do
    prefixes[#prefixes + 1], suffixes[#suffixes + 1] = prefix, suffix
  end
end

function request()
  index = index % #prefixes + 1
  local id = ('%08x-%04x-4%03x-a%03x-%012x'):format(
    random(2 ^ 31), random(0xffff), random(0xfff), random(0xfff), random(2 ^ 47))
  return prefixes[index] .. id .. suffixes[index]
end

function done(summary, latency)
  local errors = summary.errors
  print(('{"sends": %d, "seconds": %f, "failures": %d, "p99_ms": %f}'):format(
    summary.requests, summary.duration / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(99) / 1e3))
end
