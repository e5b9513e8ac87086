# shellcheck shell=bash
# The lab's cgroups: one below the cgroup it was started in, with a child for the control plane and for each node.
# $LAB_STATE/cgroups lists the lab's own, one for each hierarchy.

is_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

# Every v1 hierarchy: with one missing, containerd reports an OOM kill as a plain error.
v1_controllers() { awk -F: '$1 != 0 { print $2 }' /proc/self/cgroup; }

current_cgroups() {
  if is_cgroup_v2; then
    awk -F: '$1 == 0 { print "/sys/fs/cgroup" $3 }' /proc/self/cgroup
  else
    awk -F: '$1 != 0 { sub(/^name=/, "", $2); print "/sys/fs/cgroup/" $2 $3 }' /proc/self/cgroup
  fi
}

make_cgroup() {
  [[ ! -d $1 ]] || return 0
  mkdir "$1"
  # A v1 cpuset takes no process until it has been given CPUs and memory nodes.
  if ! is_cgroup_v2 && [[ -e $1/cpuset.cpus ]]; then
    for file in cpuset.cpus cpuset.mems; do cat "$1/../$file" >"$1/$file"; done
  fi
}

# v2 only, and only for a cgroup with no process of its own.
delegate_controllers() { sed 's/[^ ]*/+&/g' "$1/cgroup.controllers" >"$1/cgroup.subtree_control"; }

# Makes the lab's cgroups, and moves this process to the control plane's.
create_lab_cgroups() {
  local parents parent dir
  mapfile -t parents < <(current_cgroups)
  for parent in "${parents[@]}"; do
    dir=${parent%/}/etcd-operator-lab-$LAB_NAME-$$
    echo "$dir" >>"$LAB_STATE/cgroups"
    make_cgroup "$dir"
    # A compiler beside the lab must not starve the nodes of their heartbeats.
    [[ ! -e $dir/cpu.shares ]] || echo 4096 >"$dir/cpu.shares"
  done
  join_cgroup control-plane
  if is_cgroup_v2; then
    [[ $parent != */etcd-operator-lab-*.scope ]] || delegate_controllers "$parent"
    grep -qw memory "$dir/cgroup.controllers" || die "needs systemd, or to be started in the root cgroup: $parent hands down no controllers"
    delegate_controllers "$dir"
  fi
}

# join_cgroup CHILD
join_cgroup() {
  local dir
  while read -r dir; do
    make_cgroup "$dir/$1"
    echo $$ >"$dir/$1/cgroup.procs"
    # In a real cluster it has machines of its own, so busy members must not starve it.
    [[ $1 != control-plane || ! -e $dir/$1/cpu.shares ]] || echo 2048 >"$dir/$1/cpu.shares"
  done <"$LAB_STATE/cgroups"
}

# remove_cgroups [CHILD]: one child, or all that the lab made.
remove_cgroups() {
  local dir
  [[ -e $LAB_STATE/cgroups ]] || return 0
  while read -r dir; do
    await "$dir/${1:-} to empty" remove_cgroup_tree "$dir/${1:-}"
  done <"$LAB_STATE/cgroups"
}
remove_cgroup_tree() { [[ ! -d $1 ]] || find "$1" -depth -type d -delete; }

# In a new cgroup namespace: replaces /sys with a read-only one that shows that namespace's cgroups alone.
mount_own_cgroups() {
  local controller v2=
  ! is_cgroup_v2 || v2=yes
  umount -R /sys
  mount -t sysfs -o ro sysfs /sys
  if [[ $v2 ]]; then
    # Mount options reach the whole machine only from its first cgroup namespace, which this is not.
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/daemons
    echo $$ >/sys/fs/cgroup/daemons/cgroup.procs
    delegate_controllers /sys/fs/cgroup
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controller in $(v1_controllers); do
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/#name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
}
