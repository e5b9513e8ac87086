#!/usr/bin/env bash
# check.sh [CHECK...]: shows that the lab does what docs/lab.md says. Runs inside the lab.
# Some checks take node-1, DNS or the API server away, so nothing else should be using it.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
is_inside || die "use: lab check"

k() { kubectl -n "$namespace" "$@"; }
in_pod() { k exec "$1" -- sh -c "$2"; }
ready() { k wait --for=condition=Ready "${@/#/pod/}" --timeout=90s >/dev/null; }
# shows OBJECT JSONPATH PATTERN
shows() { [[ $(k get "$1" -o "jsonpath={$2}") =~ $3 ]]; }
fails() { ! "$@" 2>/dev/null; }
must() { "$@" >/dev/null || die "failed: $*"; }

# pod NAME [JQ_EDIT]: an idle busybox on node-1. In the edit, `container` is its container.
pod() {
  jq -n --arg name "$1" 'def container: .spec.containers[0];
    def claim($name): .spec.volumes = [{name: "data", persistentVolumeClaim: {claimName: $name}}];
    {apiVersion: "v1", kind: "Pod", metadata: {name: $name, labels: {app: $name}}, spec: {
      nodeSelector: {"kubernetes.io/hostname": "node-1"}, terminationGracePeriodSeconds: 1,
      securityContext: {runAsUser: 65532, fsGroup: 65532}, volumes: [{name: "data", emptyDir: {medium: "Memory"}}],
      containers: [{name: "main", image: "lab.test/busybox:1", command: ["sleep", "1000000"],
        volumeMounts: [{name: "data", mountPath: "/data"}]}]}} | '"${2:-.}" | k create -f - >/dev/null
}
ON_SYSTEM='.spec.nodeSelector = {"lab.test/system": "true"} | .spec.tolerations = [{operator: "Exists"}]'

# claim NAME CLASS: of 8 MiB.
claim() {
  jq -n --arg name "$1" --arg class "$2" '{apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: {name: $name},
    spec: {storageClassName: $class, accessModes: ["ReadWriteOnce"], resources: {requests: {storage: "8Mi"}}}}' | k create -f - >/dev/null
}

# A web server on node-1 behind the Service `server`, and a client on another node.
server_and_client() {
  pod server 'container.command = ["httpd", "-f", "-p", "8080", "-h", "/etc"]'
  pod client "$ON_SYSTEM"
  k create service clusterip server --tcp=80:8080 >/dev/null
  ready server client
  await "the Service" served
}
served() { in_pod client 'timeout 2 wget -qO- http://server/passwd'; }

check_etcd() {
  local folder name
  for folder in "$TOOLS"/etcd-*; do
    name=$(tr . - <<<"${folder##*/}")
    pod "$name" "container |= (.image = \"gcr.io/etcd-development/etcd:v${folder##*-}\" | .command = [\"etcd\", \"--data-dir=/data/etcd\"])"
    ready "$name"
    await "$name" k exec "$name" -- etcdctl put key value
    must grep "${folder##*-}" <(k exec "$name" -- etcdutl version)
  done
}

check_local_volume() {
  local volume
  claim data local
  pod user 'claim("data")'
  ready user
  in_pod user 'echo kept >/data/file'
  volume=$(k get pvc data -o 'jsonpath={.spec.volumeName}')
  must test -s "$LAB_STATE/volumes/$volume/file"
  k delete pod/user pvc/data >/dev/null
  await "the volume to go" fails kubectl get pv "$volume"
  must test ! -e "$LAB_STATE/volumes/$volume"
}

check_sized_volume() {
  claim data sized
  pod user 'claim("data")'
  ready user
  must fails in_pod user 'dd if=/dev/zero of=/data/file bs=1M count=12'
  k patch pvc data -p '{"spec": {"resources": {"requests": {"storage": "16M"}}}}' >/dev/null
  await "the expansion" shows pvc/data .status.capacity.storage 16M
  must in_pod user 'dd if=/dev/zero of=/data/file bs=1M count=12 2>&1'
}

check_roaming_volume() {
  claim data roaming
  pod first 'claim("data")'
  ready first
  in_pod first 'echo kept >/data/file'
  k delete pod first >/dev/null
  pod second "claim(\"data\") | $ON_SYSTEM"
  ready second
  must in_pod second 'test -s /data/file'
}

# resize POD MEMORY_LIMIT
resize() {
  k patch pod "$1" --subresource resize -p '{"spec": {"containers": [{"name": "main", "resources": {"limits": {"memory": "'"$2"'"}}}]}}' >/dev/null
}
SMALL='container.resources = {requests: {memory: "16Mi"}, limits: {memory: "16Mi"}}'
EAT='dd if=/dev/zero of=/dev/null bs=48M count=1 2>/dev/null'

check_resize() {
  pod small "$SMALL"
  ready small
  resize small 128Mi
  await "the resize" shows pod/small '.status.containerStatuses[0].resources.limits.memory' 128Mi
  must in_pod small "$EAT"
}

# The kubelet raises the Pod's own limit only for a running container. An init container with no limit leaves the Pod without one.
check_resize_in_crash_loop() {
  pod hungry "$SMALL"' | .spec.initContainers = [{name: "unlimited", image: container.image, command: ["true"]}]
    | container.command = ["sh", "-c", "'"$EAT"' && touch /data/fed && sleep 1000000"]'
  await "the crash loop" shows pod/hungry '.status.containerStatuses[0]' 'OOMKilled.*CrashLoopBackOff'
  resize hungry 128Mi
  await "a start with more memory" in_pod hungry 'test -e /data/fed'
}

check_pod_faults() {
  server_and_client
  "$LAB" pod net "$namespace" server nft 'add table inet fault; add chain inet fault in { type filter hook input priority 0; policy drop; }'
  must fails served
  "$LAB" pod net "$namespace" server nft delete table inet fault
  must served
  "$LAB" pod signal "$namespace" server STOP
  must fails served
  "$LAB" pod signal "$namespace" server CONT
  must served
  "$LAB" pod signal "$namespace" server KILL
  await "the restart" shows pod/server '.status.containerStatuses[0].restartCount' 1
}

check_network_policy() {
  if [[ ! -e $TOOLS/kube-router/.pin ]]; then
    say "network policies cannot be enforced before: lab install kube-router"
    return
  fi
  "$LAB" policies on
  server_and_client
  k create -f - >/dev/null <<POLICY
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: friends-only}
spec:
  podSelector: {matchLabels: {app: server}}
  ingress: [{from: [{podSelector: {matchLabels: {friend: "true"}}}]}]
POLICY
  await "the refusal" fails served
  k label pod client friend=true >/dev/null
  await "the admission" served
  k label pod client friend- >/dev/null
  await "the refusal" fails served
  "$LAB" policies off
  must served
}

check_outages() {
  server_and_client
  must curl -fs "http://server.$namespace.svc.$LAB_DOMAIN/passwd"
  "$LAB" dns off
  must fails served
  "$LAB" dns on
  must served
  "$LAB" api off
  must fails k get pods
  "$LAB" api on
  claim data local
  pod user 'claim("data")'
  ready user
}

check_node_faults() {
  server_and_client
  claim data sized
  pod user 'claim("data")'
  ready user
  for name in user server; do in_pod $name 'echo kept >/data/file'; done
  "$LAB" node cut node-1
  must fails served
  await "node-1 to be missed" shows node/node-1 '.status.conditions[?(@.type=="Ready")].status' Unknown
  "$LAB" node mend node-1
  await "the Service" served
  "$LAB" node off node-1
  "$LAB" node on node-1
  await "the volume's file" in_pod user 'test -s /data/file'
  await "an empty memory volume" in_pod server 'test ! -e /data/file'
  await "the Service" served
}

check_image_reload() {
  local word
  for word in first second; do
    printf '#!/bin/sh\necho %s\n' $word >/run/greet
    "$LAB" image lab.test/greet:1 "" /run/greet "$TOOLS"/debian/{bin/busybox,applets}
    pod $word 'container |= (.image = "lab.test/greet:1" | del(.command)) | .spec.restartPolicy = "Never"'
    await "$word" shows pod/$word .status.phase Succeeded
    must test "$(k logs $word)" = $word
  done
}

(($#)) || mapfile -t checks < <(compgen -A function check_ | cut -d_ -f2-)
for check in "$@" "${checks[@]}"; do
  declare -F "check_$check" >/dev/null || die "no such check: $check"
  namespace=lab-check-$RANDOM began=$SECONDS
  kubectl create namespace "$namespace" >/dev/null
  await "the service account" k get serviceaccount default
  "check_$check"
  kubectl delete namespace "$namespace" --wait=false >/dev/null
  echo "ok $check ($((SECONDS - began)) s)"
done
