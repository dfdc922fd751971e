#!/usr/bin/env bash
# Installs chat-rounds from a Git URL and from its packages, as the working tree stands. Then, with
# the sources gone, each installed program serves the page and runs the README's consultation.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A debug build that reuses the dependencies already compiled in the checkout.
install_into() (
    export CARGO_BUILD_BUILD_DIR=${CARGO_TARGET_DIR:-$checkout/target} CARGO_INCREMENTAL=0
    # As Cargo.toml and .cargo/config.toml have them, which an installation does not see.
    export CARGO_PROFILE_DEV_DEBUG=false AWS_LC_SYS_NO_JITTER_ENTROPY=1
    # Cargo would take an earlier run's build of our own crates for this one's. A wrapper at a new
    # path, which does nothing, keeps the two apart.
    export RUSTC_WORKSPACE_WRAPPER=$work/env
    ln -sf /usr/bin/env "$RUSTC_WORKSPACE_WRAPPER"
    cargo install --quiet --locked --debug --target-dir "$work/target" --root "$work/$1" "${@:2}"
)

checkout=$PWD
mkdir -p "$work/sources/packages"
git init --quiet "$work/sources/git"
git --git-dir="$work/sources/git/.git" --work-tree=. add --all
cd "$work/sources/git"
git -c user.name=test -c user.email=test@localhost commit --quiet --no-gpg-sign --message snapshot
git reset --quiet --hard

echo "Installing from a Git URL"
install_into from-git --git "file://$PWD" chat-rounds

echo "Installing from packages"
cargo package --quiet --locked --no-verify --workspace --exclude chat-rounds-tests --target-dir target
cd ../packages
# The unpacked packages stand in for the registry that they would be published to.
mkdir .cargo && echo '[patch.crates-io]' >.cargo/config.toml
for package in ../git/target/package/*.crate; do
    name=$(basename "${package%-*}")
    mkdir "$name" && tar -xzmf "$package" -C "$name" --strip-components 1
    [ "$name" = chat-rounds ] || echo "$name.path = '$name'" >>.cargo/config.toml
done
(cd chat-rounds && cargo update --quiet --workspace)
install_into from-packages --path chat-rounds

cd "$checkout"
rm -rf "$work/sources"
for root in from-git from-packages; do
    TEST_BIN_DIR=$work/$root/bin cargo test --locked --workspace --test cli -- documents:: --skip relative_links
done
