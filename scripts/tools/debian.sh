# shellcheck shell=bash
# Tools unpacked from Debian's packages, which needs no root and starts no service. Sourced by tools.sh.

# debian_download PACKAGE...: puts the first of the packages that exists into the current folder.
debian_download() {
  local package
  for package in "$@"; do
    apt-get "${apt_flags[@]}" download -qq "$package" 2>/dev/null && return
  done
  return 1
}

# The machine's package lists can be absent or stale, and only root can update them. These go into the current folder.
debian_use_own_lists() {
  say "fetching package lists into $PWD"
  mkdir -p apt/lists/partial apt/cache || return
  printf '%s\n' "Dir::State::Lists \"$PWD/apt/lists\";" "Dir::Cache \"$PWD/apt/cache\";" \
    '#clear APT::Update::Pre-Invoke;' '#clear APT::Update::Post-Invoke;' '#clear APT::Update::Post-Invoke-Success;' \
    >apt/apt.conf
  # Unlike APT_CONFIG, the flag is read last, so the machine's own settings cannot bring their hooks back.
  apt_flags=(--config-file "$PWD/apt/apt.conf")
  apt-get "${apt_flags[@]}" update -qq
}

# Debian builds Prometheus and Alertmanager to read their templates from /usr/share/prometheus, and no flag moves
# Alertmanager's. So the unpacked program gets another path of the same length, which leads through a descriptor that
# its launcher opens on the unpacked folder.
debian_relocate() {
  local program=$1
  perl -0777 -pi -e 's{/usr/share/prometheus}{/proc/self/fd/9//////}g' "usr/bin/$program" || return
  mkdir -p bin usr/share/prometheus || return
  printf '#!/usr/bin/env bash\nexec %q "$@" 9<%q\n' "$PWD/usr/bin/$program" "$PWD/usr/share/prometheus" >"bin/$program"
  chmod +x "bin/$program"
}

# debian_unpack FOLDER PACKAGE...
debian_unpack() (
  folder=$1 apt_flags=()
  shift
  type -P apt-get >/dev/null && mkdir -p "$folder" && cd "$folder" || exit
  debian_download "$@" || { debian_use_own_lists && debian_download "$@"; } || exit
  say "unpacking Debian's $1 into $folder"
  dpkg -x ./*.deb . && rm -rf ./*.deb apt
)

# debian_install FOLDER PROGRAM PACKAGE...
debian_install() (
  debian_unpack "$1" "${@:3}" && cd "$1" && debian_relocate "$2"
)

# debian_install_libfaketime FOLDER
debian_install_libfaketime() {
  debian_unpack "$1" libfaketime && install "$1"/usr/lib/*/faketime/libfaketimeMT.so.1 "$1/libfaketime.so"
}

# from_debian PROGRAM PACKAGE...: takes the first of the packages that exists.
from_debian() {
  provision "deb-$1" "bin/$1" debian_install "$@"
}
