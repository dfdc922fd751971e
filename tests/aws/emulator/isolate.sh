#!/usr/bin/env bash
# Runs a command in a new network namespace that has only a loopback interface.
# MiniStack binds some listeners to every interface whatever its settings say, so it must run in one.
set -euo pipefail

unshare=(unshare --net)
[ "$(id -u)" = 0 ] || unshare+=(--map-current-user --keep-caps)
if ! "${unshare[@]}" true; then
    echo "NOT RUN: the deployment on the AWS emulator, which needs Linux and permission to create a network namespace."
    exit
fi
exec "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
