#!/usr/bin/env bash
# Fills FOLDER with all that the image's program needs: BINARY, the C runtime it links, and its user.
# The Dockerfile's final stage is this folder, and the tests run the binary with it as the root.
#
#   scripts/image-root.sh BINARY FOLDER
set -euo pipefail
binary=${1:?usage: $0 BINARY FOLDER}
root=${2:?usage: $0 BINARY FOLDER}
umask 022

install -D -m 755 "$binary" "$root/usr/local/bin/driftwarden"

linked=$(ldd "$binary")
while read -r library; do
  case ${library##*/} in
    ld-linux*.so.* | libc.so.6 | libm.so.6 | libgcc_s.so.1) install -D -m 755 "$library" "$root$library" ;;
    *) echo "$binary links $library, which the image does not ship" >&2 && exit 1 ;;
  esac
done < <(grep -o '/[^ ]*' <<<"$linked")

mkdir -p "$root/etc"
echo 'driftwarden:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'driftwarden:x:65532:' >"$root/etc/group"
