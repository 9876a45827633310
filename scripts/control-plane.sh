#!/usr/bin/env bash
# Runs a throwaway etcd and kube-apiserver on free loopback ports, for the tests, the demo and the benchmarks.
#
#   scripts/control-plane.sh [KUBE-APISERVER FLAG]...
#
# Once the server answers, it prints `ready FOLDER`. The folder holds `kubeconfig` (an administrator's), `server`
# (the URL), `token`, `certs/apiserver.crt` and the logs. The user's own kubeconfig is neither read nor written.
# In a flag, @FOLDER@ stands for that folder.
#
# It then reads one command a line from stdin, and answers `ok` when that is done:
#
#   kill-apiserver      SIGKILL, as in a crash; etcd keeps the data
#   start-apiserver     start it again on the same port
#   snapshot-etcd       keep a copy of etcd's data
#   restore-etcd        kill both servers and start them on that copy, so that resource versions go back
#   start-controllers   kube-controller-manager, with the garbage collector and the namespace controller alone
#   start-workloads     the same with the controllers of workloads, accounts and roles too
#   stop-controllers    end that again
#
# When stdin closes or a signal arrives, it kills what it started and removes the folder. Give it a pipe that only
# the caller holds open: the kernel closes that however the caller dies.
set -euo pipefail

tools=$(dirname "${BASH_SOURCE[0]}")/tools.sh
etcd=$("$tools" etcd)
apiserver=$("$tools" kube-apiserver)
startup_seconds=180
etcd_pid='' apiserver_pid='' controllers_pid=''

# The data is thrown away, so a graceful shutdown would only cost time.
stop() {
  local pid
  for pid in "$@"; do
    [ -n "$pid" ] || continue
    { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
  done
}

clean_up() {
  trap '' HUP INT TERM PIPE
  # shellcheck disable=SC2046 # One word for each process.
  stop $(jobs -p)
  rm -rf "$dir"
}

# fail MESSAGE LOG
fail() {
  echo "control-plane: $1; the end of its log:" >&2
  tail -n 20 "$dir/$2" >&2
  exit 1
}

# Prints three ports that can be bound. They lie below the ephemeral range, so that no outgoing connection takes
# the API server's port while it is down. They follow from the process id, since two launchers that start together
# would both find the same random port free.
free_ports() {
  perl -MIO::Socket::INET -e '
    for my $attempt (0 .. 1000) {
      my $first = 15000 + 3 * (($$ + 977 * $attempt) % 5000);
      my @held = map { IO::Socket::INET->new(LocalAddr => "127.0.0.1", LocalPort => $_, Listen => 1) // () } $first .. $first + 2;
      next if @held < 3;
      print join(" ", map { $_->sockport } @held), "\n";
      exit;
    }
    die "control-plane: no free loopback port\n"'
}

write_credentials() {
  token=$(openssl rand -hex 16)
  openssl genrsa -out "$dir/sa.key" 2048 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$dir/tokens.csv"
  echo "$token" >"$dir/token"
  echo "$server" >"$dir/server"
  cat >"$dir/kubeconfig" <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: driftwarden-local
clusters:
  - name: driftwarden-local
    cluster:
      server: $server
      certificate-authority: "$dir/certs/apiserver.crt"
users:
  - name: admin
    user:
      token: "$token"
contexts:
  - name: driftwarden-local
    context:
      cluster: driftwarden-local
      user: admin
KUBECONFIG
}

start_etcd() {
  local peer=http://127.0.0.1:$peer_port
  "$etcd" --data-dir "$dir/etcd" --unsafe-no-fsync \
    --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
    </dev/null >>"$dir/etcd.log" 2>&1 &
  etcd_pid=$!
}

apiserver_is_ready() {
  curl --disable --fail --silent --output /dev/null --max-time 5 --noproxy '*' \
    --cacert "$dir/certs/apiserver.crt" --header "Authorization: Bearer $token" "$server/readyz"
}

start_apiserver() {
  [ -z "$apiserver_pid" ] || return 0
  "$apiserver" --etcd-servers="$etcd_url" --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --secure-port="$api_port" --endpoint-reconciler-type=none --cert-dir="$dir/certs" \
    --token-auth-file="$dir/tokens.csv" --authorization-mode=RBAC \
    --service-account-key-file="$dir/sa.key" --service-account-signing-key-file="$dir/sa.key" \
    --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/12 \
    --disable-admission-plugins=ServiceAccount ${apiserver_flags[@]+"${apiserver_flags[@]}"} \
    </dev/null >>"$dir/apiserver.log" 2>&1 &
  apiserver_pid=$!
  local deadline=$((SECONDS + startup_seconds))
  until apiserver_is_ready; do
    kill -0 "$etcd_pid" 2>/dev/null || fail "etcd exited" etcd.log
    kill -0 "$apiserver_pid" 2>/dev/null || fail "kube-apiserver exited" apiserver.log
    [ "$SECONDS" -lt "$deadline" ] || fail "kube-apiserver is not ready after $startup_seconds s" apiserver.log
    sleep 0.25
  done
}

# Stopped, etcd writes nothing while it is copied, and its log replays whatever its database lacks.
snapshot_etcd() {
  kill -STOP "$etcd_pid"
  cp -R "$dir/etcd" "$dir/etcd-snapshot"
  kill -CONT "$etcd_pid"
}

restore_etcd() {
  stop "$apiserver_pid" "$etcd_pid"
  apiserver_pid=''
  rm -rf "${dir:?}/etcd"
  mv "$dir/etcd-snapshot" "$dir/etcd"
  start_etcd
  start_apiserver
}

# start_controllers [,FURTHER...]
start_controllers() {
  [ -z "$controllers_pid" ] || return 0
  local manager
  manager=$("$tools" kube-controller-manager)
  "$manager" --kubeconfig="$dir/kubeconfig" --controllers="garbagecollector,namespace${1:-}" \
    --secure-port=0 --leader-elect=false </dev/null >>"$dir/controllers.log" 2>&1 &
  controllers_pid=$!
}

dir=$(mktemp -d "${TMPDIR:-/tmp}/driftwarden-control-plane.XXXXXX")
trap clean_up EXIT
trap 'exit 1' HUP INT TERM PIPE

apiserver_flags=("${@//@FOLDER@/$dir}")
ports=$(free_ports)
read -r api_port etcd_port peer_port <<<"$ports"
server=https://127.0.0.1:$api_port
etcd_url=http://127.0.0.1:$etcd_port
write_credentials
start_etcd
start_apiserver
echo "ready $dir"

while read -r command; do
  case $command in
    kill-apiserver) stop "$apiserver_pid" && apiserver_pid='' ;;
    start-apiserver) start_apiserver ;;
    snapshot-etcd) snapshot_etcd ;;
    restore-etcd) restore_etcd ;;
    start-controllers) start_controllers ;;
    start-workloads) start_controllers ,deployment,replicaset,statefulset,daemonset,cronjob,job,serviceaccount,clusterrole-aggregation,root-ca-cert-publisher,pvc-protection ;;
    stop-controllers) stop "$controllers_pid" && controllers_pid='' ;;
    *) echo "unknown command: $command" && continue ;;
  esac
  echo ok
done
