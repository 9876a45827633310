# shellcheck shell=bash
# The folder of provisioned tools, shared by concurrent runs. Sourced by tools.sh, which sets `cache`.
: "${cache:?}"

say() { echo "tools: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# cached ENTRY FILE: prints the file's path when its entry was installed to the end.
cached() {
  [ -x "$cache/$1/$2" ] && [ ! -e "$cache/$1.partial" ] && echo "$cache/$1/$2"
}

# Locks descriptor 9. The kernel drops the lock with its holder, so a killed run leaves none. macOS has no flock(1).
lock() {
  if type -P flock >/dev/null; then
    flock 9
  else
    perl -e 'open(my $lock, ">&=", 9) or die $!; flock($lock, 2) or die $!'
  fi
}

# provision ENTRY FILE INSTALLER [ARGUMENT]...: runs `INSTALLER FOLDER ARGUMENT...` unless the entry is there, and
# prints the file's path. A conda prefix cannot be moved into place, so a marker tells an unfinished entry apart.
provision() {
  local entry=$1 file=$2 installer=$3
  shift 3
  cached "$entry" "$file" && return
  mkdir -p "$cache" || return
  (
    lock || exit
    cached "$entry" "$file" >/dev/null && exit
    touch "$cache/$entry.partial"
    rm -rf "${cache:?}/$entry"
    "$installer" "$cache/$entry" "$@" >&2 </dev/null || rm -rf "${cache:?}/$entry"
    rm "$cache/$entry.partial"
  ) 9>"$cache/$entry.lock"
  cached "$entry" "$file"
}
