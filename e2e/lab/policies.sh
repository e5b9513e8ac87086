#!/usr/bin/env bash
# policies.sh on|off: enforces NetworkPolicies on the nodes that are on, with kube-router. Runs inside the lab.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=cgroups.sh
source "$LAB_DIR/cgroups.sh"
is_inside || die "use: lab policies on|off"
[[ -e $TOOLS/kube-router/.pin ]] || die "needs kube-router; outside the lab, run: $LAB install kube-router"
join_cgroup control-plane
export PATH=$TOOLS/iptables/bin:$PATH GOMAXPROCS=1 GOGC=400

iptables=iptables flags=(--run-router=false --run-service-proxy=false --enable-cni=false)
[[ $LAB_IP_FAMILY == 4 ]] || iptables=ip6tables flags+=(--enable-ipv4=false --enable-ipv6)

on_node() { "$LAB" node exec "$node" "$@"; }
# shellcheck disable=SC2016 # the node's shell expands it
signal() { on_node bash -c 'kill "-$1" "$(</run/kube-router.pid)"' signal "$1" 2>/dev/null; }
has_stopped() { ! signal 0; }

on() {
  if has_stopped; then
    # shellcheck disable=SC2016 # the node's shell expands them
    setsid "$LAB" node exec "$node" bash -c 'echo $$ >/run/kube-router.pid; exec kube-router "$@"' start \
      --kubeconfig "$KUBECONFIG" --service-cluster-ip-range "$SERVICE_CIDR" "${flags[@]}" \
      </dev/null >>"$LAB_STATE/nodes/$node/log/kube-router.log" 2>&1 &
  fi
  await "kube-router on $node" on_node "$iptables" -S KUBE-ROUTER-FORWARD
}

# Nothing else on a node uses the filter table: kube-proxy has a table of its own.
off() {
  signal TERM || true
  await "kube-router on $node to stop" has_stopped
  on_node bash -c "rm -f /run/kube-router.pid && $iptables -F && $iptables -X"
}

jobs=()
for pid in "$LAB_STATE"/nodes/*/pid; do
  node=$(basename "$(dirname "$pid")")
  "$1" &
  jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done
