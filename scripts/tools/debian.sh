# shellcheck shell=bash
# Tools unpacked from Debian's packages, which needs no root and starts no service. Sourced by tools.sh.

debian_install() {
  local folder=$1 package
  shift
  type -P apt-get >/dev/null && mkdir -p "$folder" || return
  for package in "$@"; do
    if (cd "$folder" && apt-get download -qq "$package" 2>/dev/null); then
      say "unpacking Debian's $package into $folder"
      dpkg -x "$folder"/*.deb "$folder" && rm "$folder"/*.deb
      return
    fi
  done
  return 1
}

# from_debian PROGRAM PACKAGE...: takes the first of the packages that exists.
from_debian() {
  local program=$1
  shift
  provision "debian-$program" "usr/bin/$program" debian_install "$@"
}
