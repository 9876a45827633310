# shellcheck shell=bash
# Tools from conda-forge, through whichever conda client the machine has. Sourced by tools.sh.

conda_install() {
  local prefix=$1 client
  shift
  client=$(type -P micromamba || type -P mamba || type -P conda) || return
  say "installing $* from conda-forge into $prefix"
  "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# from_conda ENTRY PROGRAM PACKAGE...
from_conda() {
  local entry=$1 program=$2
  shift 2
  provision "$entry" "bin/$program" conda_install "$@"
}
