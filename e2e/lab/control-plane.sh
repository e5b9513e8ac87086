#!/usr/bin/env bash
# First process of the lab's namespaces: the network, which has no way out, and the control plane.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
[[ $$ == 1 ]] || die "start this with: lab up"
cd "$LAB_STATE"
export KUBECONFIG=$LAB_STATE/kubeconfig KUBECACHEDIR=$LAB_STATE/kubectl-cache
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

protect_host_kernel
mount -o remount,bind,ro /sys
hostname control-plane
resolver=$(readlink -m /etc/resolv.conf)
mount -t tmpfs tmpfs /run
touch "/run/lab-$LAB_NAME"
# systemd-resolved keeps the file under /run, which is now empty.
[[ $resolver != /run/* ]] || install -D /dev/null "$resolver"
printf 'nameserver %s\nsearch svc.%s %s\n' "$GATEWAY" "$LAB_DOMAIN" "$LAB_DOMAIN" >resolv.conf
mount --bind resolv.conf "$resolver"
# Shared, so that a volume mounted here later shows on nodes that are already running.
mount --bind volumes volumes
mount --make-shared volumes

become_router
ip link set lo up
ip link add switch address 02:00:00:00:00:01 type bridge mcast_snooping 0
ip addr add "$GATEWAY/$NODE_PREFIX" dev switch
ip link set switch up

ec_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
openssl req -x509 "${ec_key[@]}" -keyout pki/ca.key -out pki/ca.crt -subj /CN=lab-ca -days 365
openssl req -x509 "${ec_key[@]}" -keyout pki/api.key -out pki/api.crt -subj /CN=kube-apiserver -days 365 \
  -CA pki/ca.crt -CAkey pki/ca.key -addext basicConstraints=CA:FALSE \
  -addext "subjectAltName=IP:$GATEWAY,IP:$(sed -E 's,0?/.*,1,' <<<"$SERVICE_CIDR"),DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.$LAB_DOMAIN"
openssl ecparam -name prime256v1 -genkey -noout -out pki/accounts.key
openssl rand -hex 16 >pki/token
echo "$(<pki/token),admin,admin,system:masters" >pki/tokens.csv
install -m 600 /dev/stdin kubeconfig <<KUBECONFIG
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "$API_URL", certificate-authority-data: $(base64 -w0 pki/ca.crt)}}]
users: [{name: admin, user: {token: "$(<pki/token)"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
KUBECONFIG

"$LAB_DIR/images.sh" seed &
seeding=$!
GOMAXPROCS=1 GOGC=400 etcd --data-dir control-plane-etcd --unsafe-no-fsync --heartbeat-interval 500 --election-timeout 2500 \
  >log/etcd.log 2>&1 &
"$LAB_DIR/services.sh" api on
"$LAB_DIR/services.sh" dns on
kubectl apply -f "$LAB_DIR/storage-classes.yaml"
"$LAB_DIR/provisioner.sh" >log/provisioner.log 2>&1 &
await "the default service account" kubectl get serviceaccount default
wait $seeding
touch ready
idle
