#!/usr/bin/env bash
# Gets image archives into the nodes' stores: the cache's, and those of this lab. Runs inside the lab.
set -euo pipefail
shopt -s nullglob
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
seed=$LAB_STATE/seed

# import [LIB]: the archives that the store under LIB lacks, or has in another version.
import() {
  local imported=${1:-/var/lib}/imported archive version
  await containerd test -S "${CONTAINERD_ADDRESS:-/run/containerd/containerd.sock}"
  mkdir -p "$imported"
  exec 9<"$imported"
  flock 9
  for archive in "$IMAGES"/*.tar "$LAB_STATE"/images/*.tar; do
    version=$(stat -c '%i %y' "$archive")
    [[ $version != "$(cat "$imported/${archive##*/}" 2>/dev/null)" ]] || continue
    ctr -n k8s.io images import "$archive" >/dev/null
    echo "$version" >"$imported/${archive##*/}"
  done
}

# Unpacking is the slow part of a node's first start, so it is done once, into a store that new nodes copy.
make_seed() {
  export CONTAINERD_ADDRESS=/run/seed/containerd.sock
  mkdir -p /run/seed
  cat >/run/seed/config.toml <<CONTAINERD
version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
CONTAINERD
  containerd --config /run/seed/config.toml --root "$seed/containerd" --state /run/seed --address $CONTAINERD_ADDRESS \
    >"$LAB_STATE/log/seed.log" 2>&1 &
  import "$seed"
  kill $!
  wait
}

# clone NODE: layers never change, so nodes share them as hard links. Only the indexes are copied.
clone() {
  local lib=$LAB_STATE/nodes/$1/lib
  mkdir -p "$lib"
  cp -al "$seed/." "$lib"
  (cd "$seed" && cp -a --remove-destination --parents imported containerd/*/*.db "$lib")
}

# A node that is off catches up when it boots.
import_everywhere() {
  local pid jobs=() job
  for pid in "$LAB_STATE"/nodes/*/pid; do
    (node=$(basename "${pid%/pid}") && { "$LAB" node exec "$node" "$LAB_DIR/images.sh" import || [[ ! -e $pid ]]; }) &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
}

case $1 in
  add) "$LAB_DIR/pack.sh" "$LAB_STATE/images" "${@:2}"; import_everywhere ;;
  seed) make_seed ;;
  clone) clone "$2" ;;
  import) import ;;
esac
