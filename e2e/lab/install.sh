#!/usr/bin/env bash
# install.sh [TOOL...]: fetches or builds the lab's programs into the cache folder, and packs its base images.
# Default: all that `lab up` needs.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
CONTROL_PLANE_ETCD=3.6.14

# provide TOOL PIN CMD...: runs CMD to fill the tool's folder, $prefix, unless that was done for the same PIN.
provide() {
  local tool=$1 pin=$2
  prefix=$TOOLS/$tool
  (
    flock 9
    [[ $(cat "$prefix/.pin" 2>/dev/null) != "$pin" ]] || exit 0
    say "installing $tool"
    rm -rf "$prefix"
    "${@:3}"
    echo "$pin" >"$prefix/.pin"
  ) 9>"$TOOLS/.$tool.lock"
}

# expose PROGRAM...: from the tool last provided. The rest of its folder stays off the PATH.
expose() {
  for program; do
    [[ $LAB_HOME/bin/$program -ef $prefix/bin/$program ]] || ln -sf "$prefix/bin/$program" "$LAB_HOME/bin"
  done
}

# conda TOOL PACKAGE=VERSION...
conda() { provide "$1" "${*:2}" fetch_conda "${@:2}"; }
fetch_conda() {
  need micromamba "to fetch ${prefix##*/} from conda-forge (see mamba.readthedocs.io)"
  # Its own HOME, or it would list the environment in the user's. Their mirror and proxy settings still count.
  local settings=()
  [[ ! -e ~/.condarc ]] || settings=(--rc-file ~/.condarc)
  HOME=$LAB_HOME/mamba MAMBA_ROOT_PREFIX=$LAB_HOME/mamba \
    micromamba create "${settings[@]}" -q -y -p "$prefix" --override-channels -c conda-forge "$@" >/dev/null
}

# Unpacked, not installed: installing would start system services.
# A pin leaves Debian's own revision open, because the archive keeps only the latest.
unpack_debs() {
  need apt-get "to fetch ${prefix##*/} from Debian 12's packages"
  local apt=(apt-get -qq -o Dir::State::Lists="$prefix/apt" -o Dir::Cache="$prefix/apt" -o APT::Sandbox::User=root)
  mkdir -p "$prefix/apt/partial"
  cd "$prefix/apt"
  "${apt[@]}" update || say "some package lists could not be read"
  for package; do
    "${apt[@]}" download "$package" && continue
    say "$package is not offered here; taking this system's version, which is untested"
    "${apt[@]}" download "${package%=*}"
  done
  for deb in ./*.deb; do dpkg -x "$deb" "$prefix/root"; done
  cd "$prefix"
  rm -r apt
}

# wrap NAME PROGRAM [ARGUMENT]: a command that runs an unpacked program with the libraries unpacked beside it.
wrap() {
  local lib
  lib=lib/$(uname -m)-linux-gnu
  install -D /dev/stdin "$prefix/bin/$1" <<WRAPPER
#!/bin/sh
export LD_LIBRARY_PATH='$prefix/root/usr/$lib:$prefix/root/$lib' XTABLES_LIBDIR='$prefix/root/usr/$lib/xtables'
exec '$(find "$prefix/root" -type f -path "*bin/$2")' ${3:-} "\$@"
WRAPPER
}

fetch_debian() {
  unpack_debs "$@"
  wrap nft nft
  for program in busybox containerd containerd-shim-runc-v2 ctr; do find root -type f -path "*bin/$program" -exec ln {} bin \;; done

  mkdir -p applets/bin
  for applet in $(bin/busybox --list); do ln -s /usr/local/bin/busybox "applets/bin/$applet"; done
  "$LAB_DIR/pack.sh" "$IMAGES" lab.test/pause:1 "busybox sleep 2147483647" bin/busybox
  "$LAB_DIR/pack.sh" "$IMAGES" lab.test/busybox:1 "" bin/busybox applets
}

fetch_promtool() {
  unpack_debs "$@"
  install -D root/usr/bin/promtool bin/promtool
  rm -r root
}

fetch_iptables() {
  unpack_debs "$@"
  wrap ipset ipset
  for command in ip{,6}tables{,-save,-restore}; do wrap "$command" xtables-nft-multi "$command"; done
}

# A Go module's pin is its files; what is built are the tools that go.mod names.
module_pin() { cat "$LAB_DIR/$1"/* | cksum; }
build_module() {
  need go "to build ${prefix##*/} (see go.dev/dl)"
  CGO_ENABLED=0 nice go build -C "$LAB_DIR/$1" -trimpath -buildvcs=false -ldflags '-s -w' "${@:2}" -o "$prefix/bin/" tool
}

build_cert_manager() {
  local module
  build_module cert-manager -tags lab
  module=$(go list -C "$LAB_DIR/cert-manager" -m -f '{{.Dir}}' github.com/cert-manager/cert-manager)
  install -D -m 644 -t "$prefix/crds" "$module"/deploy/crds/cert-manager.io_*.yaml
}

build_etcd() {
  build_module "etcd/$1"
  mv "$prefix/bin/server" "$prefix/bin/etcd"
  "$LAB_DIR/pack.sh" "$IMAGES" "gcr.io/etcd-development/etcd:v$1" "" "$prefix"/bin/{etcd,etcdctl,etcdutl}
}

install_tool() {
  case $1 in
    protoc) conda protoc libprotobuf=7.35.1; expose protoc ;;
    just) conda just just=1.48.1; expose just ;;
    shellcheck) conda shellcheck shellcheck=0.11.0; expose shellcheck ;;
    jq) conda jq jq=1.8.2; expose jq ;;
    helm) conda helm kubernetes-helm=4.2.0; expose helm ;;
    actionlint) conda actionlint actionlint=1.7.12; expose actionlint ;;
    cargo-deny) conda cargo-deny cargo-deny=0.19.0; expose cargo-deny ;;
    prometheus) conda prometheus prometheus=2.34.0; expose prometheus; install_tool promtool ;;
    # conda-forge's Prometheus comes without promtool, and Debian's cannot discover Pods.
    promtool) provide promtool 2.42.0 fetch_promtool 'prometheus=2.42.0*'; expose promtool ;;
    backup) conda backup seaweedfs=4.18 age=1.3.1 zstd=1.5.7 ;;
    kubernetes)
      conda kubernetes kubernetes-{client,node,server}=1.34.3
      expose kubectl kubelet kube-{apiserver,controller-manager,proxy,scheduler}
      ;;
    runtime) conda runtime cni=1.0.1 cni-plugins=1.3.0 coredns=1.8.4 runc=1.4.1; expose coredns runc ;;
    debian)
      local packages=('containerd=1.6.20*' 'busybox-static=1:1.35.0*' {nftables,libnftables1}'=1.0.6*' 'libnftnl11=1.2.4*'
        'libmnl0=1.0.4*' 'libxtables12=1.8.9*' 'libjansson4=2.14*' 'libedit2=3.1*' 'libbsd0=0.11.7*' 'libmd0=1.0.4*')
      install_tool jq
      provide debian "${packages[*]}" fetch_debian "${packages[@]}"
      expose containerd containerd-shim-runc-v2 ctr nft
      ;;
    kube-router)
      local packages=({iptables,libxtables12}'=1.8.9*' {ipset,libipset13}'=7.17*' 'libnftnl11=1.2.4*' 'libmnl0=1.0.4*')
      provide iptables "${packages[*]}" fetch_iptables "${packages[@]}"
      provide kube-router "$(module_pin kube-router)" build_module kube-router
      expose kube-router
      ;;
    cert-manager) provide cert-manager "$(module_pin cert-manager)" build_cert_manager ;;
    gitops-health) provide gitops-health "$(module_pin gitops-health)" build_module gitops-health -tags lab ;;
    etcd-*)
      local version=${1#etcd-}
      [[ -e $LAB_DIR/etcd/$version/go.mod ]] || die "no etcd $version; there are: $(cd "$LAB_DIR/etcd" && echo *)"
      install_tool jq
      provide "$1" "$(module_pin "etcd/$version")" build_etcd "$version"
      [[ $version != "$CONTROL_PLANE_ETCD" ]] || expose etcd etcdctl etcdutl
      ;;
    *) die "no such tool: $1" ;;
  esac
}

need flock "from util-linux"
mkdir -p "$TOOLS" "$LAB_HOME"/{bin,mamba}
if (($# == 0)); then
  # The chaos run builds its checker inside the lab, where there is no network.
  go mod download -C "$LAB_DIR/../linearizable"
  read -ra versions <<<"$CONTROL_PLANE_ETCD ${LAB_ETCD_VERSIONS:-3.5.33 3.7.1}"
  set -- protoc just shellcheck helm kubernetes runtime debian backup "${versions[@]/#/etcd-}"
fi
for name; do install_tool "$name"; done
