#!/bin/sh
# Starts Redis in place of this shell, and terminates it when standard input closes. So Redis stops
# even if the harness is killed. Runs in Redis's directory, on the host or in a container.
server=$(command -v redis-server || command -v valkey-server) || {
    echo "neither redis-server nor valkey-server is on the PATH"
    exit 127
}
exec 3<&0
(
    read -r _ <&3
    while kill $$; do sleep 1; done
) >/dev/null 2>&1 &
exec "$server" ./redis.conf "$@"
