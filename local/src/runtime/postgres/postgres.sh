#!/bin/sh
# Creates the database cluster if it is missing, and starts PostgreSQL in place of this shell. Stops it when standard
# input closes, even if the harness is killed. Runs in the cluster's parent directory. $1 is the port.
set -eu

# Debian installs each major version in a directory of its own, and a cluster needs the version that created it.
for newest_directory in /usr/lib/postgresql/*/bin; do :; done
PATH="/usr/lib/postgresql/$(cat data/PG_VERSION 2>/dev/null || true)/bin:$PATH:$newest_directory"
command -v initdb >/dev/null || exit 127

exec 3<&0
(
    read -r _ <&3 || true
    # SIGINT is PostgreSQL's fast shutdown, which does not wait for clients.
    while kill -INT $$; do sleep 1; done
) >/dev/null 2>&1 &

if [ ! -d data ]; then
    rm -rf data.new
    printf '%s\n' "$ARCHIVE_PASSWORD" |
        initdb -D data.new -U chat --pwfile=/dev/stdin -A scram-sha-256 -E UTF8 --no-locale
    mv data.new data
fi
unset ARCHIVE_PASSWORD
exec postgres -D data -h 127.0.0.1 -p "$1" --unix_socket_directories=
