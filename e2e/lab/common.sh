# shellcheck shell=bash disable=SC2034
# Settings, names and helpers that every lab script shares.
LAB_DIR=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
LAB_HOME=$(realpath -m "${LAB_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/etcd-operator-lab}")
export LAB=$LAB_DIR/lab LAB_HOME LAB_NAME=${LAB_NAME:-default}
export LAB_STATE=$LAB_HOME/labs/$LAB_NAME
TOOLS=$LAB_HOME/tools
IMAGES=$LAB_HOME/images
[[ $PATH == "$LAB_HOME/bin:"* ]] || export PATH=$LAB_HOME/bin:$PATH:/usr/sbin:/sbin

die() { echo "lab: $*" >&2; exit 1; }
say() { echo "lab: $*" >&2; }

# It becomes part of paths that `lab down` deletes.
[[ $LAB_NAME =~ ^[a-z0-9][a-z0-9-]*$ ]] || die "LAB_NAME must be lower-case letters, digits and dashes"

# The lab has a /run of its own, so only its processes see this file.
is_inside() { [[ -e /run/lab-$LAB_NAME ]]; }

# A running lab keeps the settings it was started with, whatever the caller's environment says.
# shellcheck source=/dev/null
! is_inside || source "$LAB_STATE/settings"
export LAB_DOMAIN=${LAB_DOMAIN:-lab.internal} LAB_DNS_CACHE=${LAB_DNS_CACHE:-30} LAB_IP_FAMILY=${LAB_IP_FAMILY:-4}

# The gateway is the control plane and DNS. Node number 0 is `system`.
if [[ $LAB_IP_FAMILY == 6 ]]; then
  GATEWAY=fd77::1 NODE_PREFIX=64 POD_CIDR=fd78::/48 SERVICE_CIDR=fd79::/112
  API_URL="https://[$GATEWAY]:6443"
  node_address() { echo "fd77::$((10 + $1))"; }
  node_pod_cidr() { echo "fd78:0:0:$1::/64"; }
else
  GATEWAY=10.77.0.1 NODE_PREFIX=24 POD_CIDR=10.78.0.0/16 SERVICE_CIDR=10.79.0.0/16
  API_URL=https://$GATEWAY:6443
  node_address() { echo "10.77.0.$((10 + $1))"; }
  node_pod_cidr() { echo "10.78.$1.0/24"; }
fi
node_number() { if [[ $1 == system ]]; then echo 0; else echo "${1#node-}"; fi; }

# need PROGRAM WHY
need() { command -v "$1" >/dev/null || die "needs $1 on the PATH, $2"; }
need_root() { ((EUID == 0)) || die "needs root, to make namespaces and cgroups"; }

# await WHAT CMD...: poll until CMD succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $what; see $LAB_STATE/log"
    sleep 0.2
  done
}

# Only /proc/sys/net belongs to the namespace. The kubelet would change the rest for the whole machine.
protect_host_kernel() {
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
}

# For the current network namespace, before it has links: duplicate address detection would hold each new one for a second or two.
become_router() {
  if [[ $LAB_IP_FAMILY == 6 ]]; then
    sysctl -qw net.ipv6.conf.{all,default}.{accept_dad=0,accept_redirects=0,forwarding=1}
  else
    sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,default}.{send_redirects=0,rp_filter=0}
  fi
}

# The life of a namespace's first process once all is started: it reaps orphans, and ends when asked to.
idle() {
  trap exit TERM
  while :; do sleep 3600 & wait $!; done
}
