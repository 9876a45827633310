#!/usr/bin/env bash
# Installs driftwarden outside the checkout, from `cargo package`'s output and from a Git URL, and has each binary
# detect and revert drift on a throwaway control plane.
#
# Both are debug builds in the checkout's target folder, so that the dependencies are not compiled again.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
mkdir -p "${CARGO_TARGET_DIR:-target}"
target=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)
dir=$(mktemp -d "${TMPDIR:-/tmp}/driftwarden-install.XXXXXX")
trap 'rm -rf "$dir"' EXIT

# install_and_run NAME SOURCE CARGO-INSTALL-FLAG...
install_and_run() {
  local name=$1 source=$2
  cargo install --debug --locked --target-dir "$target" --root "$dir/$name" "${@:3}"
  # The binary must need nothing that it was built from.
  rm -rf "$source"
  (cd "$dir" && KEEP='' "$root/scripts/demo.sh" "$dir/$name/bin/driftwarden" >/dev/null)
  echo "test-install: the binary from $name works"
}

version=$(cargo pkgid --locked | sed 's/.*[#@]//')
cargo package --locked --allow-dirty --no-verify --quiet
# With the archive's own old dates, cargo would take the checkout's build for this one and compile nothing.
tar -xmzf "$target/package/driftwarden-$version.crate" -C "$dir"
install_and_run package "$dir/driftwarden-$version" --path "$dir/driftwarden-$version"

# A repository of the tracked files as they are now, since the checkout may be shallow or have uncommitted changes.
# Its path is fixed because cargo keeps a clone for each URL.
repository=$target/install-repository
rm -rf "$repository"
git init --quiet "$repository"
git ls-files -z | tar --null -T - -cf - | tar -xf - -C "$repository"
git -C "$repository" add --all --force
git -C "$repository" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
  commit --quiet --message snapshot
install_and_run git "$repository" --git "file://$repository" driftwarden
