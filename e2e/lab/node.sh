#!/usr/bin/env bash
# First process of one node: containerd, the kubelet and kube-proxy.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=cgroups.sh
source "$LAB_DIR/cgroups.sh"
[[ $$ == 1 ]] || die "start this with: lab node on NAME"
name=$1
number=$(node_number "$name")
address=$(node_address "$number")
cd "$LAB_STATE/nodes/$name"

# The node's own cgroups become the root of all that it can see.
if [[ ${2:-} != confined ]]; then
  join_cgroup "$name"
  exec unshare --cgroup "$0" "$name" confined
fi
mount_own_cgroups

hostname "$name"
mount -t tmpfs tmpfs /run
mount --bind lib /var/lib
mount --bind log /var/log
protect_host_kernel
# The kubelet insists on these machine-wide settings. Show it private stand-ins instead.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  stand_in=$(mktemp -p /run)
  echo "${setting#*=}" >"$stand_in"
  mount --bind "$stand_in" "/proc/sys/${setting%=*}"
done
mount --make-rshared /
sysctl -qw net.bridge.bridge-nf-call-{iptables,ip6tables}=1 || die "needs the kernel module br_netfilter"

if [[ $name == system ]]; then
  labels=lab.test/system=true taints='{key: lab.test/system, effect: NoSchedule}'
else
  labels=topology.kubernetes.io/zone=zone-$(((number - 1) % 3 + 1)) taints=
fi

mkdir -p cni
cat >cni/lab.conflist <<CNI
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$(node_pod_cidr "$number")", "dataDir": "/run/cni-ipam"}}]}
CNI
# No OOM score is lowered and no limit raised, here or below: that would need CAP_SYS_RESOURCE.
cat >containerd.toml <<CONTAINERD
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "lab.test/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  stats_collect_period = 120
  cni = { bin_dir = "$TOOLS/runtime/lib/cni", conf_dir = "$PWD/cni" }
CONTAINERD
cat >kubelet.yaml <<KUBELET
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: ["$GATEWAY"]
clusterDomain: $LAB_DOMAIN
resolvConf: ""
registerWithTaints: [$taints]
cgroupDriver: cgroupfs
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
volumePluginDir: /var/lib/kubelet/volume-plugins
nodeLeaseDurationSeconds: 16
kubeAPIQPS: 200
kubeAPIBurst: 400
eventRecordQPS: 200
eventBurst: 400
serializeImagePulls: false
KUBELET

# Every node shares the same few cores, and there is memory to spare.
export GOMAXPROCS=1 GOGC=400
containerd --config containerd.toml >>log/containerd.log 2>&1 &
"$LAB_DIR/images.sh" import
kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --bind-address "$address" --cluster-cidr "$POD_CIDR" \
  --conntrack-max-per-core 0 --oom-score-adj 0 >>log/kube-proxy.log 2>&1 &
kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip "$address" --node-labels "$labels" \
  --housekeeping-interval 60s >>log/kubelet.log 2>&1 &
idle
