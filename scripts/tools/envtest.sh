# shellcheck shell=bash
# etcd, kube-apiserver and kubectl from the Kubernetes project's envtest archive. Sourced by tools.sh.
#
# DRIFTWARDEN_ENVTEST_URL names a mirror of the release's folder, and DRIFTWARDEN_ENVTEST_SHA512 the sum of an
# archive other than the published one.

envtest_name=envtest-v1.34.1

envtest_platform() {
  local os
  os=$(uname -s | tr '[:upper:]' '[:lower:]')
  case $(uname -m) in
    x86_64) echo "$os-amd64" ;;
    aarch64) echo "$os-arm64" ;;
    *) echo "$os-$(uname -m)" ;;
  esac
}

# From envtest-releases.yaml in kubernetes-sigs/controller-tools.
envtest_published_sum() {
  case $1 in
    linux-amd64) echo c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd ;;
    linux-arm64) echo bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903 ;;
    darwin-amd64) echo d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0 ;;
    darwin-arm64) echo 43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809 ;;
    *) say "there is no envtest archive for $1" && return 1 ;;
  esac
}

sha512() {
  if type -P sha512sum >/dev/null; then sha512sum; else shasum -a 512; fi | cut -d ' ' -f 1
}

envtest_install() {
  local folder=$1 archive=$1/archive.tar.gz platform url expected actual
  local release=https://github.com/kubernetes-sigs/controller-tools/releases/download/$envtest_name
  platform=$(envtest_platform)
  url=${DRIFTWARDEN_ENVTEST_URL:-$release}/$envtest_name-$platform.tar.gz
  expected=${DRIFTWARDEN_ENVTEST_SHA512:-$(envtest_published_sum "$platform")} || return
  say "downloading $url"
  mkdir -p "$folder" && curl --fail --silent --show-error --location --retry 2 --output "$archive" "$url" || return
  actual=$(sha512 <"$archive")
  if [ "$actual" != "$expected" ]; then
    say "checksum mismatch for $url: expected SHA-512 $expected, got $actual"
    return 1
  fi
  # The programs sit in controller-tools/envtest/.
  tar -xzf "$archive" -C "$folder" --strip-components 2 && rm "$archive"
}

# from_envtest PROGRAM
from_envtest() {
  provision "$envtest_name" "$1" envtest_install
}
