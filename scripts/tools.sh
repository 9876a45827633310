#!/usr/bin/env bash
# Prints the path of each named tool, and provisions it first when the machine lacks it.
#
#   scripts/tools.sh TOOL...
#
#   etcd kube-apiserver kubectl          KUBEBUILDER_ASSETS, PATH, conda-forge, the envtest archive
#   kube-controller-manager              KUBEBUILDER_ASSETS, PATH, conda-forge
#   helm3 helm4                          PATH, conda-forge
#   kustomize actionlint node shellcheck PATH, conda-forge
#   postgres                             conda-forge; initdb and psql lie beside it
#   prometheus promtool alertmanager     PATH, Debian's packages
#   libfaketime                          Debian's packages
#
# TEST_KUBERNETES_VERSION picks another Kubernetes for the first four, which then come from conda-forge alone. It is a
# version such as 1.31 or 1.31.2, or `oldest` for the oldest that is tested.
#
# Nothing is installed system-wide: everything goes into DRIFTWARDEN_TOOLS, by default
# ${XDG_CACHE_HOME:-~/.cache}/driftwarden. Only root's PostgreSQL goes into /var/cache/driftwarden. Progress goes to stderr.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${DRIFTWARDEN_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/driftwarden}
case $cache in /*) ;; *) cache=$PWD/$cache ;; esac

# shellcheck source=scripts/tools/cache.sh
. "$here/tools/cache.sh"
# shellcheck source=scripts/tools/conda.sh
. "$here/tools/conda.sh"
# shellcheck source=scripts/tools/debian.sh
. "$here/tools/debian.sh"
# shellcheck source=scripts/tools/envtest.sh
. "$here/tools/envtest.sh"

case ${TEST_KUBERNETES_VERSION:-} in
  '') kubernetes_version=1.34.3 ;;
  oldest) kubernetes_version=1.30.3 ;;
  *) kubernetes_version=$TEST_KUBERNETES_VERSION ;;
esac
[[ $kubernetes_version =~ ^1\.[0-9]+(\.[0-9]+)?$ ]] ||
  die "TEST_KUBERNETES_VERSION is $kubernetes_version, and must be oldest or a version such as 1.31 or 1.31.2"
kubernetes_prefix=kubernetes-$kubernetes_version

from_assets() {
  [ -n "${KUBEBUILDER_ASSETS:-}" ] && [ -x "$KUBEBUILDER_ASSETS/$1" ] && echo "$KUBEBUILDER_ASSETS/$1"
}

kubernetes_from_conda() {
  from_conda "$kubernetes_prefix" "$1" \
    "kubernetes-server=$kubernetes_version" "kubernetes-client=$kubernetes_version" etcd
}

# PATH counts only when it has all three: a lone kubectl is usually meant for another version of the server.
control_plane_tool() {
  if [ -n "${KUBEBUILDER_ASSETS:-}" ]; then
    from_assets "$1" || die "KUBEBUILDER_ASSETS is $KUBEBUILDER_ASSETS, which holds no executable $1"
  elif type -P etcd >/dev/null && type -P kube-apiserver >/dev/null && type -P kubectl >/dev/null; then
    type -P "$1"
  else
    cached "$kubernetes_prefix" "bin/$1" || cached "$envtest_name" "$1" ||
      kubernetes_from_conda "$1" || from_envtest "$1"
  fi
}

# helm_tool MAJOR VERSION
helm_tool() {
  local candidate
  for candidate in "helm$1" helm; do
    case $("$candidate" version --short 2>/dev/null) in
      "v$1."*) type -P "$candidate" && return ;;
    esac
  done
  from_conda "helm-$2" helm "kubernetes-helm=$2"
}

# The dashboards also need npm, which Debian packages apart, and a Node.js that their compiler runs on.
node_on_path() {
  local version
  version=$(node --version 2>/dev/null) && type -P npm >/dev/null || return
  version=${version#v}
  [ "${version%%.*}" -ge 18 ] && type -P node
}

# PostgreSQL refuses to run as root, and no other user may enter root's home folder.
postgres_tool() {
  local cache=$cache
  if [ "$(id -u)" = 0 ] && [ -z "${DRIFTWARDEN_TOOLS:-}" ]; then
    cache=/var/cache/driftwarden
  fi
  from_conda postgresql-18 postgres postgresql=18
}

locate() {
  local conda="put it on PATH, or install micromamba, mamba or conda"
  local debian="put it on PATH (https://prometheus.io/download/); only on Debian and Ubuntu is it provisioned"
  # Whatever else the machine has may be of any version, and a test on the wrong one would prove nothing.
  if [ -n "${TEST_KUBERNETES_VERSION:-}" ] && [[ $1 =~ ^(etcd|kube-apiserver|kubectl|kube-controller-manager)$ ]]; then
    kubernetes_from_conda "$1" ||
      die "no $1 for Kubernetes $kubernetes_version: that needs micromamba, mamba or conda, and a version on conda-forge"
    return
  fi
  case $1 in
    etcd | kube-apiserver | kubectl)
      control_plane_tool "$1" || die "no $1: set KUBEBUILDER_ASSETS to a folder with etcd, kube-apiserver and kubectl" ;;
    kube-controller-manager) from_assets "$1" || type -P "$1" || kubernetes_from_conda "$1" || die "no $1: $conda" ;;
    helm3) helm_tool 3 3.15.1 || die "no Helm 3: $conda" ;;
    helm4) helm_tool 4 4.2.0 || die "no Helm 4: $conda" ;;
    kustomize) type -P "$1" || from_conda kustomize-5.8.1 "$1" kustomize=5.8.1 || die "no $1: $conda" ;;
    actionlint) type -P "$1" || from_conda actionlint-1.7.12 "$1" actionlint=1.7.12 || die "no $1: $conda" ;;
    shellcheck) type -P "$1" || from_conda shellcheck-0.11.0 "$1" shellcheck=0.11.0 || die "no $1: $conda" ;;
    postgres) postgres_tool || die "no $1: install micromamba, mamba or conda" ;;
    node) node_on_path || from_conda nodejs-22 "$1" nodejs=22 || die "no Node.js 18 or later with npm: $conda" ;;
    prometheus) type -P "$1" || from_debian "$1" prometheus || die "no $1: $debian" ;;
    # Newer releases of Debian split promtool from the server's package.
    promtool) type -P "$1" || from_debian "$1" promtool prometheus || die "no $1: $debian" ;;
    alertmanager)
      type -P "$1" || type -P "prometheus-$1" || from_debian "prometheus-$1" "prometheus-$1" || die "no $1: $debian" ;;
    libfaketime)
      provision "deb-$1" "$1.so" debian_install_libfaketime || die "no $1: only on Debian and Ubuntu is it provisioned" ;;
    *) die "unknown tool $1; the head of $0 lists them" ;;
  esac
}

[ $# -gt 0 ] || die "usage: $0 TOOL..."
for tool in "$@"; do
  locate "$tool"
done
