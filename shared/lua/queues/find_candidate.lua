#!lua flags=no-writes
-- Returns the record of a claim that has already succeeded, and the queue's next entry.
--
-- Input: FindCandidate
-- Output: CandidateReply
-- Errors: those of begin_request
--
-- @include request, indexes
-- @keys claims
local err = begin_request()
if err then return err end

return { 'ok', encode_candidate_reply {
  recorded_claim = redis.call('HGET', keys.claims, args.claim_key),
  entry = get_index_page(format_queue_member(args.queue, ''), args.after_entry, 1)[1],
} }
