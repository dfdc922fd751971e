-- The reply of a sweep's transaction that finds nothing to do.
-- @include transaction

-- If this call is a retry, an attempt whose reply was lost may have done the work, and nothing pushed its events. The
-- reply is then that of a duplicate write, for which Rust sends `behind` to the recipients' sockets.
local function build_unchanged_reply(tx)
  if context.superseded_token > 0 then return build_reply(tx, 0) end
  return { 'ok', 0 }
end
