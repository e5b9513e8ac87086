#!/usr/bin/env bash
# Power and cables of the nodes. Runs inside the lab.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=cgroups.sh
source "$LAB_DIR/cgroups.sh"
is_inside || die "use: lab node ..."
action=$1 name=$2
[[ $name =~ ^(system|node-[1-9][0-9]?)$ ]] || die "no such node: $name"
number=$(node_number "$name") home=$LAB_STATE/nodes/$name

is_on() { [[ -e $home/pid ]]; }
first_process() { pgrep -P "$(<"$home/pid")"; }

# Only nodes run kube-proxy, so `lab exec` reaches Services through one that is up: `system` if it can.
route_services() {
  local link
  link=$(ip -br link show master switch up | awk -F'[@ ]' '{ print $1 }' | sort | tail -n 1)
  [[ -z $link ]] || ip route replace "$SERVICE_CIDR" via "$(node_address "$(node_number "$link")")"
}

on() {
  local address
  address=$(node_address "$number")
  [[ -d $home ]] || "$LAB_DIR/images.sh" clone "$name"
  mkdir -p "$home/log"
  # The process that waits for the node must outlive the caller's cgroup.
  join_cgroup control-plane
  ip netns add "$name"
  nsenter --net="/run/netns/$name" bash -c "$(declare -f become_router); become_router"
  ip link add "$name" type veth peer name eth0 address "02:00:00:00:01:$(printf %02x "$number")" netns "$name"
  ip link set "$name" master switch up
  ip -n "$name" addr add "$address/$NODE_PREFIX" dev eth0
  ip -n "$name" link set lo up
  ip -n "$name" link set eth0 up
  ip -n "$name" route add default via "$GATEWAY"
  ip route replace "$(node_pod_cidr "$number")" via "$address"
  route_services
  setsid nsenter --net="/run/netns/$name" unshare --mount --propagation slave --pid --uts --ipc --fork --kill-child --mount-proc \
    "$LAB_DIR/node.sh" "$name" </dev/null >>"$LAB_STATE/log/$name.log" 2>&1 &
  echo $! >"$home/pid"
  await "$name to boot" first_process
}

# A power cut: every process dies at once, memory volumes are gone, disks stay.
off() {
  local pid
  ip link del "$name"
  if pid=$(first_process); then
    kill -KILL "$pid"
    await "$name to stop" test ! -e "/proc/$pid"
  fi
  ip netns del "$name"
  remove_cgroups "$name"
  rm "$home/pid"
  route_services
}

if [[ $action == on ]]; then ! is_on || die "$name is on"; else is_on || die "$name is off"; fi
case $action in
  on) on ;;
  off) off ;;
  cut) ip link set "$name" nomaster; route_services ;;
  mend) ip link set "$name" master switch; route_services ;;
  exec) (($# > 2)) || die "use: lab node exec NAME CMD..."; exec nsenter -t "$(first_process)" --all -- "${@:3}" ;;
  *) die "no such action: $action" ;;
esac
