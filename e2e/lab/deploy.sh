#!/usr/bin/env bash
# deploy.sh [BINARY]: runs that build of the operator in the lab, from deploy/. Runs inside the lab.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
is_inside || die "use: lab deploy"
binary=${1:-${CARGO_TARGET_DIR:-$LAB_DIR/../../target}/debug/etcd-operator}
[[ -f $binary ]] || die "no operator at $binary; build it with: cargo build"
need strip "from binutils"

# One at a time, so that the image and the checksum that are left agree.
exec 9>/run/deploy.lock
flock 9
stripped=$LAB_STATE/etcd-operator
strip -o "$stripped" "$binary"
LAB_IMAGE_USER=65532:65532 "$LAB" image docker.io/library/etcd-operator:dev etcd-operator "$stripped"

kubectl kustomize "$LAB_DIR/operator" | sed "s/BINARY_CHECKSUM/sha256-$(sha256sum "$stripped" | cut -c1-16)/" |
  kubectl apply --server-side --force-conflicts -f -
kubectl get crd -o name | xargs -r kubectl wait --for=condition=Established >/dev/null
if ! kubectl -n etcd-operator rollout status deployment/etcd-operator --timeout=120s; then
  kubectl -n etcd-operator get pods,events
  kubectl -n etcd-operator logs deployment/etcd-operator --all-pods --tail=30
  die "the operator did not start"
fi
# A rollout is complete while the old Pods are still stopping, and one of them may still lead.
kubectl -n etcd-operator get pods -o 'jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.name}' |
  xargs -r kubectl -n etcd-operator delete pod --ignore-not-found >/dev/null
