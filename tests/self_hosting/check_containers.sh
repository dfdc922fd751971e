#!/bin/bash
# Builds local/Dockerfile and runs local/compose.yaml, on the images of base_images.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
binary=${TEST_BIN_DIR:-$PWD/target/debug}/chat-rounds
project=chat-rounds-test-$(openssl rand -hex 4)
checkout=$(mktemp -d)

compose_command=(docker compose)
docker compose version >/dev/null 2>&1 || compose_command=(docker-compose)
compose() { (cd "$checkout/local" && "${compose_command[@]}" --project-name "$project" "$@"); }

clean_up() {
    [ $? = 0 ] || compose logs --tail 10 || true
    compose down --timeout 0 --volumes --rmi local >/dev/null 2>&1 || true
    # The build stage has no tag, but inherits this label.
    docker image prune --force --filter "label=$project=build" >/dev/null 2>&1 || true
    docker image rm --force "$project":{build,runtime,valkey,postgres} >/dev/null 2>&1 || true
    rm -rf "$checkout"
}
trap clean_up EXIT

fail() {
    echo "FAILED: $1" >&2
    exit 1
}

# wait_until DESCRIPTION COMMAND...
wait_until() {
    for _ in $(seq 120); do
        "${@:2}" >/dev/null 2>&1 && return
        sleep 0.5
    done
    fail "timed out waiting until $1"
}

start_services() {
    compose up --detach --no-build
    api=http://$(compose port chat-rounds 8080)
    wait_until "the server is ready" curl --fail "http://$(compose port chat-rounds 9090)/readyz"
}

call_api() { curl --silent --fail --header "Authorization: Bearer $token" --request "$1" "$api$2" ${3:+--data "$3"}; }

is_archived() { compose exec -T postgres psql -U chat -Atc 'SELECT body FROM chat_rounds.events' | grep "$1"; }

is_in_valkey_files() { docker cp "$(compose ps -q valkey):/data" - | grep --text "$1" >/dev/null; }
is_not_in_valkey_files() { ! is_in_valkey_files "$1"; }

git ls-files -z --cached --others --exclude-standard | tar --create --null --files-from - | tar -xC "$checkout"
: >"$checkout/local/.env"
[[ $(compose config 2>&1) == *'set it in .env'* ]] || fail "it starts without passwords"

tests/self_hosting/base_images.sh "$project" "$binary"
cat >"$checkout/local/.env" <<SETTINGS
REDIS_PASSWORD=$(openssl rand -hex 32)
POSTGRES_PASSWORD=$(openssl rand -hex 32)
VALKEY_IMAGE=$project:valkey
POSTGRES_IMAGE=$project:postgres
API_PORT=0
METRICS_PORT=0
SETTINGS
compose build --quiet --build-arg "BUILD_IMAGE=$project:build" --build-arg "RUNTIME_IMAGE=$project:runtime"
start_services

container=$(compose ps -q chat-rounds)
[ "$(docker inspect --format '{{.Config.User}}' "$container")" = 65532:65532 ] || fail "it runs as another user"
[ "$(curl --silent --output /dev/null --write-out '%{http_code}' "$api/")" = 404 ] || fail "the demo page is served"
token=$(compose exec -T chat-rounds chat-rounds token backend --admin)
report=$(CHAT_ROUNDS_TOKEN=$token "$binary" check "$api") || fail "$report"
[[ $report != *absent* ]] || fail "$report"

call_api PUT /v1/conversations/durable '{"asker": "patient", "responder": "doctor"}' >/dev/null
call_api POST /v1/messages '{"conversation": "durable", "from": "patient", "messages": [{"id": "1", "body": "Earache", "free": false}]}' >/dev/null
wait_until "the message is archived" is_archived Earache

compose stop chat-rounds
[ "$(docker inspect --format '{{.State.ExitCode}}' "$container")" = 0 ] || fail "SIGTERM did not stop it cleanly"
compose down
start_services
[[ $(call_api GET /v1/conversations/durable/events) == *Earache* ]] || fail "the message or the token secret was lost"
wait_until "the archive has survived" is_archived Earache

is_in_valkey_files Earache || fail "Valkey's files cannot be searched"
call_api DELETE /v1/conversations/durable
wait_until "the erased text has left Valkey's files" is_not_in_valkey_files Earache
echo "The image and the Compose file work, on substitutes for their base images."
