#!/usr/bin/env bash
# pods.sh signal|net NAMESPACE POD ...: reaches into a Pod from its node, since the images have no shell. Runs inside the lab.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
action=$1 namespace=$2 name=$3
shift 3

pod=$(kubectl get pod -n "$namespace" "$name" -o json)
node=$(jq -r '.spec.nodeName // empty' <<<"$pod")
[[ $node ]] || die "$namespace/$name is on no node"

# pid_on_node FILTER: the pid, in the node's namespace, of the Pod's running container that has this label.
pid_on_node() {
  local ids
  ids=$("$LAB" node exec "$node" ctr -n k8s.io containers list -q "labels.\"io.kubernetes.pod.uid\"==$(jq .metadata.uid <<<"$pod"),$1")
  "$LAB" node exec "$node" ctr -n k8s.io tasks list |
    awk -v ids="$ids" 'index(ids, $1) && $3 == "RUNNING" { print $2; found = 1 } END { exit !found }' ||
    die "$namespace/$name is not running"
}

case $action in
  signal)
    pid=$(pid_on_node "labels.\"io.kubernetes.container.name\"==$(jq '.spec.containers[0].name' <<<"$pod")")
    exec "$LAB" node exec "$node" kill -s "$1" "$pid"
    ;;
  net)
    pid=$(pid_on_node 'labels."io.cri-containerd.kind"==sandbox')
    exec "$LAB" node exec "$node" nsenter -t "$pid" --net -- "$@"
    ;;
  *) die "no such action: $action" ;;
esac
