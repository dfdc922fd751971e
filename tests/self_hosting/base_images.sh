#!/bin/bash
# Imports substitutes for the images that local/Dockerfile and local/compose.yaml name, made of this system's own
# programs, so that nothing is pulled. Usage: base_images.sh REPOSITORY CHAT_ROUNDS_BINARY
set -euo pipefail
repository=$1 binary=$2
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

# Empties the root directory, and adds the accounts.
reset_root() {
    find "$root" -mindepth 1 -delete
    mkdir -p "$root"/{bin,etc,tmp}
    printf '%s\n' root:x:0:0::/: valkey:x:999:999::/: postgres:x:70:70::/: >"$root/etc/passwd"
}

add_libraries_of() {
    ldd "$@" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u | xargs cp -Lu --parents -t "$root"
}

add_programs() {
    for name; do
        cp "$(type -P "$name")" "$root/bin"
        add_libraries_of "$(type -P "$name")"
    done
}

# import_image TAG [OPTION...]
import_image() {
    chmod -R a+rX "$root"
    chmod 1777 "$root/tmp"
    tar --create --directory "$root" --owner 0 --group 0 . |
        docker import --change 'ENV PATH=/bin:/usr/local/bin' "${@:2}" - "$repository:$1" >/dev/null
}

# A release build takes minutes, so this `cargo` installs the given binary. `make check-install` tests the real command.
reset_root
add_programs sh cp mkdir
cp "$binary" "$root/chat-rounds"
cat >"$root/bin/cargo" <<'SCRIPT'
#!/bin/sh -e
[ "$*" = "install --locked --path local --root /output" ] && [ -f Cargo.lock ] && [ -f local/web/element.js ] &&
    [ ! -e local/.env ] || exit 1
mkdir -p /output/bin
cp /chat-rounds /output/bin
SCRIPT
chmod +x "$root/bin/cargo"
import_image build --change "LABEL $repository=build"

reset_root
add_libraries_of "$binary"
import_image runtime

reset_root
add_programs sh rm redis-server
mv "$root/bin/redis-server" "$root/bin/valkey-server"
mkdir --mode 777 "$root/data"
import_image valkey --change 'WORKDIR /data'

reset_root
postgres_bin=$(dirname "$(find /usr/lib/postgresql -name initdb | sort --version-sort | tail -1)")
postgres_home=$(dirname "$postgres_bin")
add_programs sh
cp -R --parents -t "$root" "$postgres_bin"/{initdb,postgres,psql} "$postgres_home"/lib/{plpgsql,dict_snowball}.so \
    "/usr/share/postgresql/$(basename "$postgres_home")" /usr/share/zoneinfo/{UTC,Etc}
add_libraries_of "$postgres_bin"/{initdb,postgres,psql}
ln -s "$postgres_bin/psql" "$root/bin"
mkdir -p "$root/var/run/postgresql" "$root/var/lib/postgresql"
chmod 777 "$root/var/run/postgresql" "$root/var/lib/postgresql"
cat >"$root/bin/start-postgres" <<SCRIPT
#!/bin/sh -e
export PGDATA=/var/lib/postgresql/data
if [ ! -d \$PGDATA ]; then
    echo "\$POSTGRES_PASSWORD" >/tmp/password
    $postgres_bin/initdb --no-sync --encoding UTF8 --username "\$POSTGRES_USER" --pwfile /tmp/password
    echo "CREATE DATABASE \$POSTGRES_DB" | $postgres_bin/postgres --single postgres
    echo "host all all all scram-sha-256" >>\$PGDATA/pg_hba.conf
fi
exec $postgres_bin/postgres -c 'listen_addresses=*' -c jit=off
SCRIPT
chmod +x "$root/bin/start-postgres"
import_image postgres --change 'USER postgres' --change 'CMD ["start-postgres"]'
