#!/usr/bin/env bash
# Runs a command in an empty directory, beside a harness of its own. The command finds the harness's
# URL in API, and gets its tokens from `$CHAT_ROUNDS token`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
cd "$work"

# Without the developer's settings, which could name a real Redis or archive.
clean=(env -i PATH="$PATH" CHAT_ROUNDS="$checkout/target/debug/chat-rounds")
mkfifo started
# Each of an admin's requests writes an audit line, which would bury the findings.
"${clean[@]}" MAX_WAIT_SECONDS=0 LOG_LEVEL=warn "$checkout/target/debug/chat-rounds" \
    serve --listen 127.0.0.1:0 --redis path >started 2> >(grep -v '"level":"INFO"' >&2) &
trap 'kill $! && wait; rm -rf "$work"' EXIT
exec 3<started
read -r _ _ url <&3

"${clean[@]}" API="$url" "$@"
