#!/usr/bin/env bash
# Runs Schemathesis against the harness. It is run by with-harness.sh.
# Arguments go to `schemathesis run`.
set -euo pipefail
here=$(dirname "$0")

# An admin who is also a participant may use every route.
TOKEN=$("$CHAT_ROUNDS" token doctor --admin)
export TOKEN SCHEMATHESIS_HOOKS=$here/hooks.py
call() { curl --silent --show-error --fail --output /dev/null --oauth2-bearer "$TOKEN" "$@"; }

# So that the feed holds every kind of event from the start.
for id in consult-41 consult-42; do
    call -X PUT "$API/v1/conversations/$id" \
        -d '{"asker": "patient", "queue": "general", "ttl_seconds": 3600, "remind_before_seconds": 3599}'
done
call -X DELETE "$API/v1/conversations/consult-41"
call "$API/v1/messages" -d '{"conversation": "consult-42", "from": "patient",
    "messages": [{"id": "m1", "data": {"photo": "rash.jpg"}, "free": false}]}'
consult=$API/v1/conversations/consult-42
call "$consult/assign" -d '{"id": "claim", "responder": "doctor"}'
call "$consult/read" -d '{"up_to": 3}'
call "$consult/grants" -d '{"id": "order-77", "rounds": 3}'
call "$consult/notices" -d '{"id": "n1", "author": "triage-bot", "body": "Welcome"}'
call "$consult/notes" -d '{"id": "n1", "author": "triage-bot", "body": "A rash"}'
call "$consult/retract" -d '{"seq": 2}'

"$here/../../.tools/openapi/bin/schemathesis" --config-file "$here/schemathesis.toml" \
    run "$API/openapi.json" "$@"
