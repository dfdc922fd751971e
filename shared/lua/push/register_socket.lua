#!lua flags=allow-oom
-- Adds a pending socket to the acting user's account at its handshake, so that it counts towards their limit even if
-- it never sends a frame. The system calls this.
--
-- Input: RegisterSocket
-- Output: the evicted SocketRecord, which the caller closes, or false
-- Errors: those of begin_request
--
-- @include request, socket_list
local err, _, account = begin_request()
if err then return err end
return { 'ok', store_socket(account, args.socket) }
