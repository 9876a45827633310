#!/usr/bin/env bash
# Shows driftwarden at work on a throwaway control plane, and fails unless each thing that it shows is true.
#
#   scripts/demo.sh DRIFTWARDEN-BINARY
#
# With KEEP=1 it stays up afterwards, until it is interrupted. The user's own kubeconfig is neither read nor written.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
binary=${1:?usage: $0 DRIFTWARDEN-BINARY}
binary=$(cd "$(dirname "$binary")" && pwd)/$(basename "$binary")
kubectl=$("$root/scripts/tools.sh" kubectl)
patience_seconds=60
daemon_pid=''

clean_up() {
  trap '' HUP INT TERM PIPE
  [ -z "$daemon_pid" ] || kill "$daemon_pid" 2>/dev/null || true
  # The control plane ends with its input, and the operator with its watch.
  exec 3>&-
  wait
  rm -rf "$dir"
}

fail() {
  printf 'demo: %s\n' "$1" >&2
  tail -n 20 "$dir"/*.log >&2 || true
  exit 1
}

# expect PATTERNS COMMAND: repeats the command until each line of PATTERNS, an extended regular expression, matches
# its output. That is left in `output`.
expect() {
  local deadline=$((SECONDS + patience_seconds)) pattern missing
  while :; do
    output=$(eval "$2" 2>&1) || true
    missing=''
    while read -r pattern; do
      grep -Eq -e "$pattern" <<<"$output" || missing=$pattern
    done <<<"$1"
    [ -n "$missing" ] || return 0
    [ "$SECONDS" -lt "$deadline" ] || fail "\`$2\` never printed /$missing/; it printed:"$'\n'"$output"
    sleep 0.2
  done
}

# show COMMAND PATTERN...
show() {
  expect "$(printf '%s\n' "${@:2}")" "$1"
  printf '$ %s\n%s\n' "$1" "$output"
}

say() {
  printf '\n# %s\n' "$1"
}

start_control_plane() {
  mkfifo "$dir/commands" "$dir/answers"
  "$root/scripts/control-plane.sh" <"$dir/commands" >"$dir/answers" &
  exec 3>"$dir/commands"
  local folder
  read -r _ folder <"$dir/answers" || fail "the control plane did not start"

  mkdir "$dir/bin"
  ln -s "$binary" "$dir/bin/driftwarden"
  ln -s "$kubectl" "$dir/bin/kubectl"
  export PATH=$dir/bin:$PATH KUBECONFIG=$folder/kubeconfig KUBECACHEDIR=$dir/cache KUBERC=off
  cp "$root/demo/config.toml" "$dir"
  export DRIFTWARDEN_CONFIG=$dir/config.toml
  unset HTTPS_PROXY https_proxy HTTP_PROXY http_proxy ALL_PROXY all_proxy RUST_LOG
}

start_operator() {
  driftwarden crds | kubectl create --validate=false -f - -f "$root/demo/crds.yaml" >/dev/null
  kubectl wait --for condition=Established crd --all >/dev/null
  kubectl apply --validate=false -f "$root/demo/objects.yaml" >/dev/null
  "$root/demo/operator.sh" >"$dir/operator.log" 2>&1 3>&- &
  expect 'reconciled redis' "cat '$dir/operator.log'"
}

start_daemon() {
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=demo -addext subjectAltName=IP:127.0.0.1 \
    -out "$dir/tls.crt" -keyout "$dir/tls.key" 2>/dev/null
  driftwarden run --listen 127.0.0.1:0 --log-format json 2>"$dir/driftwarden.log" 3>&- &
  daemon_pid=$!
  expect '^127' "sed -n 's/.*\"address\":\"\([^\"]*\)\".*/\1/p' '$dir/driftwarden.log'"
  address=$output
  expect '^200$' "curl -s -o /dev/null -w '%{http_code}' $address/readyz"
}

register_webhook() {
  expect '^127' "sed -n 's/.*\"webhook\":\"\([^\"]*\)\".*/\1/p' '$dir/driftwarden.log'"
  sed -e "s|ADDRESS|$output|" -e "s|CERTIFICATE|$(openssl base64 -A <"$dir/tls.crt")|" "$root/demo/webhook.yaml" |
    kubectl create --validate=false -f - >/dev/null
  kubectl -n db create role edit --verb=get,patch --resource=services,horizontalpodautoscalers >/dev/null
  kubectl -n db create rolebinding oncall --role=edit --user=oncall@example.com >/dev/null
  expect '^yes$' 'kubectl -n db --as oncall@example.com auth can-i patch services'
  # The server counts its calls, and begins them a moment after the registration.
  expect 'name="review.driftwarden.io"' \
    'kubectl -n db annotate svc/redis probe=1 --dry-run=server && kubectl get --raw /metrics | grep admission_webhook_request'
}

# edit OBJECT SPEC [PATTERN]
edit() {
  show "kubectl --as oncall@example.com -n db patch $1 -p '{\"spec\":$2}'" "${3:-patched$}"
}

tell_the_story() {
  local cluster_ip events='kubectl -n db get events -o custom-columns=:involvedObject.name,:reason,:message --no-headers'
  cluster_ip=$(kubectl -n db get svc/redis -o 'jsonpath={.spec.clusterIP}')

  say "Somebody exposes both databases and raises the bounds of an HPA."
  edit svc/mysql '{"type":"LoadBalancer"}'
  edit svc/redis '{"type":"LoadBalancer"}'
  edit hpa/api '{"minReplicas":10,"maxReplicas":50}'

  say "The operator heals MySQL and never Redis. driftwarden records both."
  show "$events | grep -v DriftDetected" '^mysql +DriftResolved +healed after ' '^redis +ReconcileGap .*spec.type'
  show 'kubectl -n db get drifts' '^svc-redis +gap .*kubectl-patch' '^hpa-api +open '
  [[ $output != *mysql* ]] || fail "MySQL still has a drift"
  show "driftwarden check -n db -o diff | grep '^[-+]'" '^--- Service db/redis \(profile' \
    '^- +type: ClusterIP' '^\+ +type: LoadBalancer' '^- +maxReplicas: 8' '^\+ +maxReplicas: 50'
  show "curl -s $address/metrics | grep '^driftwarden_drifted.*redis'" 'field="spec.type".*state="gap".* 1$'

  say "The namespace opts in to reverting."
  show 'driftwarden mode db revert 2>/dev/null | grep -v patch:' 'would restore spec.type' 'the mode is now revert'
  say "Both are restored, and Redis keeps its cluster IP."
  show 'kubectl -n db get svc/redis hpa/api' "^service/redis +ClusterIP +$cluster_ip " '/api .* 2 +8 '
  expect '^in sync$' 'driftwarden check -n db >/dev/null && echo in sync'
  expect 'DriftReverted' "$events"

  say "From now on, an edit is answered with a warning."
  edit hpa/api '{"maxReplicas":99}' '^Warning: driftwarden will revert spec.maxReplicas in 1s'
  say "Any other kind can be audited and reverted too."
  kubectl -n db set image deploy/api api=api:hotfix >/dev/null
  printf '$ %s\n' 'kubectl -n db set image deploy/api api=api:hotfix'
  show "$events | grep 'DriftReverted.*image'" 'containers\[api\].image .*api:1.4.*this starts a rollout'
  say "The history has the values and the user, also once the object and the daemon are gone."
  show 'driftwarden history -n db --exposed' 'svc/redis +reverted, exposed +oncall@example.com .*ClusterIP to LoadBalancer'

  say "The probe finds such a gap before anyone has made the edit, and puts everything back."
  show 'kubectl label namespace db driftwarden.io/probe=allowed' 'labeled$'
  show 'driftwarden probe ns/db --kinds svc --field spec.type --timeout 3s --yes 2>/dev/null' \
    '^spec.type +change +healed, .* never$'

  say "The report says the same of what really happened."
  show 'driftwarden report' '^Component: Service spec.type is healed for mysql, but never healed for redis.$' \
    '^Component +mysql +Service +spec.type +1 +0 +1 healed' '^Component +redis +Service +spec.type +1 +0 +1 never healed'
}

keep_running() {
  say "Still running; Ctrl-C ends it. In another terminal:"
  printf 'export KUBECONFIG=%q PATH=%q:"%s"\n' "$KUBECONFIG" "$dir/bin" "\$PATH"
  printf 'tail -f %q\n' "$dir/driftwarden.log"
  trap 'exit 0' INT TERM
  wait "$daemon_pid"
}

dir=$(mktemp -d "${TMPDIR:-/tmp}/driftwarden-demo.XXXXXX")
trap clean_up EXIT
trap 'exit 1' HUP INT TERM PIPE

echo "# A real kube-apiserver, with demo/operator.sh as a stand-in for the KubeBlocks operator."
start_control_plane
start_operator
start_daemon
register_webhook
tell_the_story
case ${KEEP:-0} in 0 | '') ;; *) keep_running ;; esac
