#!/usr/bin/env bash
# services.sh api|dns on|off [DNS_CACHE_SECONDS]: starts and stops the control plane's daemons. Runs inside the lab.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=cgroups.sh
source "$LAB_DIR/cgroups.sh"
is_inside || die "use: lab api|dns on|off"
cd "$LAB_STATE"
join_cgroup control-plane
# There is memory to spare, and no CPU.
export GOGC=400

is_running() { [[ -e /run/$1.pid && -e /proc/$(<"/run/$1.pid") ]]; }
has_stopped() { ! is_running "$1"; }

start() {
  has_stopped "$1" || return 0
  setsid "$@" </dev/null >>"log/$1.log" 2>&1 &
  echo $! >"/run/$1.pid"
}

stop() {
  is_running "$1" || return 0
  kill -KILL "$(<"/run/$1.pid")"
  await "$1 to stop" has_stopped "$1"
  rm "/run/$1.pid"
}

api_is_ready() { curl -fs --cacert pki/ca.crt "$API_URL/readyz"; }

api_on() {
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address="$GATEWAY" --advertise-address="$GATEWAY" \
    --service-cluster-ip-range="$SERVICE_CIDR" --tls-cert-file=pki/api.crt --tls-private-key-file=pki/api.key \
    --token-auth-file=pki/tokens.csv --authorization-mode=RBAC --allow-privileged --enable-priority-and-fairness=false \
    --enable-admission-plugins=OwnerReferencesPermissionEnforcement --kubelet-preferred-address-types=InternalIP \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=pki/accounts.key \
    --service-account-signing-key-file=pki/accounts.key --audit-policy-file="$LAB_DIR/audit-policy.yaml" \
    --audit-log-path=log/operator-requests.log --audit-log-maxsize=2048 --audit-log-maxbackup=1
  await "the API server" api_is_ready
  local client=(--kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 --kube-api-qps=200 --kube-api-burst=400)
  start kube-controller-manager "${client[@]}" --use-service-account-credentials --root-ca-file=pki/ca.crt \
    --service-account-private-key-file=pki/accounts.key --flex-volume-plugin-dir=/run/flex-volumes \
    --node-monitor-grace-period=20s --node-monitor-period=2s --node-eviction-rate=10
  start kube-scheduler "${client[@]}"
}

# The other two would lose their leases and exit in a real outage. Left running, they would find every node's heartbeat stale.
api_off() { for daemon in kube-controller-manager kube-scheduler kube-apiserver; do stop $daemon; done; }

dns_on() {
  local seconds=${1:-$LAB_DNS_CACHE} cache=
  [[ $seconds =~ ^[0-9]+$ ]] || die "the DNS cache must be a number of seconds"
  ((10#$seconds == 0)) || cache="cache $seconds"
  cat >Corefile <<COREFILE
$LAB_DOMAIN in-addr.arpa ip6.arpa {
  bind $GATEWAY
  ready 127.0.0.1:8181
  kubernetes $LAB_DOMAIN in-addr.arpa ip6.arpa {
    kubeconfig $KUBECONFIG
    pods insecure
    ttl 30
  }
  $cache
}
. {
  bind $GATEWAY
  template ANY ANY {
    rcode NXDOMAIN
  }
}
COREFILE
  GOMAXPROCS=1 start coredns -conf Corefile
  # It is ready once it has read the Services, which it cannot during an API outage.
  ! is_running kube-apiserver || await "cluster DNS" curl -fs http://127.0.0.1:8181/ready
}

dns_off() { stop coredns; }

"$1_$2" "${@:3}"
