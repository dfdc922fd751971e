#!/bin/sh
# Installs those of the named programs that are missing, with apt-get or Homebrew.
# Usage: scripts/install.sh redis postgres ...
set -eu

has_command() { command -v "$1" >/dev/null 2>&1; }

is_installed() {
    case $1 in
    redis) has_command redis-server ;;
    postgres) has_command initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    pgbouncer) has_command pgbouncer || test -x /usr/sbin/pgbouncer ;;
    firefox) has_command firefox-esr || has_command firefox ;;
    python) python3 -c 'import ensurepip' 2>/dev/null ;;
    nchan) test -e /usr/lib/nginx/modules/ngx_nchan_module.so ;;
    *) has_command "$1" ;;
    esac
}

# Sets the names of a program's packages. An empty one means that there is no package.
get_package_names() {
    case $1 in
    redis) debian=redis-server homebrew=redis ;;
    postgres) debian=postgresql homebrew=postgresql@17 ;;
    python) debian=python3-venv homebrew=python ;;
    node) debian=nodejs homebrew=node ;;
    npm) debian=npm homebrew=node ;;
    firefox) debian=firefox-esr homebrew=firefox ;;
    tsc) debian=node-typescript homebrew=typescript ;;
    luacheck) debian=lua-check homebrew=luacheck ;;
    nchan) debian='nginx libnginx-mod-nchan' homebrew= ;;
    valgrind) debian=valgrind homebrew= ;;
    ip) debian=iproute2 homebrew= ;;
    java) debian=default-jre-headless homebrew=openjdk ;;
    chromium | curl | eslint | git | jq | openssl | pgbouncer | shellcheck | wrk) debian=$1 homebrew=$1 ;;
    *) echo "$0: no package is known for '$1'" >&2 && exit 2 ;;
    esac
}

fail_with_hint() {
    echo "Missing:$missing. $1" >&2
    exit 1
}

install_with_apt() {
    sudo=
    if [ "$(id -u)" != 0 ]; then
        has_command sudo || fail_with_hint "As root, run: apt-get install $*"
        sudo=sudo
    fi
    echo "Missing:$missing. Running: ${sudo:+sudo }apt-get install $*"
    # One unreachable source fails the update, yet the others may hold all that is needed.
    $sudo apt-get -qq update || echo "apt-get update failed; trying with the cached lists"
    $sudo env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends "$@"
}

install_with_homebrew() {
    echo "Missing:$missing. Running: brew install $*"
    brew install "$@"
    # Homebrew keeps a versioned formula off the PATH.
    case "$*" in *postgresql@17*) brew link --force postgresql@17 ;; esac
}

missing='' for_apt='' for_homebrew='' homebrew_has_all=yes
for name; do
    get_package_names "$name"
    is_installed "$name" && continue
    missing="$missing $name" for_apt="$for_apt $debian" for_homebrew="$for_homebrew $homebrew"
    [ -n "$homebrew" ] || homebrew_has_all=
done

# shellcheck disable=SC2086 # the lists are split into packages on purpose
if [ -z "$missing" ]; then
    exit 0
elif has_command apt-get; then
    install_with_apt $for_apt
elif has_command brew && [ -n "$homebrew_has_all" ]; then
    install_with_homebrew $for_homebrew
else
    fail_with_hint "Install with your system's package manager (Debian's names:$for_apt) and try again."
fi
