#!/usr/bin/env bash
# The one process outside the lab: makes its cgroups and namespaces, and cleans up after a `lab down` from inside.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=cgroups.sh
source "$LAB_DIR/cgroups.sh"
cd /

if [[ ${1:-} == confine ]]; then
  create_lab_cgroups
  echo $$ >"$LAB_STATE/pid"
  # The state folder is on the command line so that `lab` can tell this process from one that reuses its pid.
  exec unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc "$LAB_DIR/control-plane.sh" "$LAB_STATE"
fi

# Under v2 a cgroup that has processes hands down no controllers, so the lab asks systemd for an empty one.
scope=()
if is_cgroup_v2 && [[ -d /run/systemd/system ]]; then
  scope=(systemd-run --quiet --scope --collect --unit "etcd-operator-lab-$LAB_NAME-$$" --property Delegate=yes)
fi
"${scope[@]}" "$0" confine || true
[[ ! -e $LAB_STATE/stopping ]] || exec "$LAB" down
