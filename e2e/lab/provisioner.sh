#!/usr/bin/env bash
# Creates, expands and deletes the volumes of the lab's storage classes. provisioner.jq decides; this acts. Every step is safe to repeat.
set -uo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
is_inside || die "start this with: lab up"
cd "$LAB_STATE/volumes" || exit

# api PATH CURL_ARGUMENT...: curl, because kubectl takes five times as long to start.
api() { curl -sSN --cacert "$LAB_STATE/pki/ca.crt" --oauth2-bearer "$(<"$LAB_STATE/pki/token")" "$API_URL/api/v1/$1" "${@:2}"; }

# send METHOD PATH [BODY]: fails unless it was done, now or before.
send() {
  local type=application/json code
  [[ $1 != PATCH ]] || type=application/merge-patch+json
  code=$(api "$2" -X "$1" -H "Content-Type: $type" -d "${3:-}" -o /dev/null -w '%{http_code}' --max-time 10)
  echo "$(date +%T.%3N) $1 $2: $code"
  [[ $code == 2?? || $code == 404 || $code == 409 ]]
}

# create VOLUME BYTES MANIFEST, where 0 bytes is no limit.
create() {
  mkdir -p "$1"
  if (($2 > 0)) && ! mountpoint -q "$1"; then mount -t tmpfs -o "size=$2,mode=755" "$1" "$1" || return; fi
  send POST persistentvolumes "${*:3}"
}

# expand VOLUME BYTES QUANTITY NAMESPACE CLAIM
expand() {
  mount -o "remount,size=$2" "$1" &&
    send PATCH "persistentvolumes/$1" '{"spec": {"capacity": {"storage": "'"$3"'"}}}' &&
    send PATCH "namespaces/$4/persistentvolumeclaims/$5/status" '{"status": {"capacity": {"storage": "'"$3"'"}}}'
}

delete() {
  ! mountpoint -q "$1" || umount --lazy "$1"
  rm -rf "./$1" && send DELETE "persistentvolumes/$1"
}

# A watch starts with every object there is, so one that begins again after an outage misses nothing.
serve() {
  while :; do
    api "$1?watch=true" | jq -r --unbuffered -f "$LAB_DIR/provisioner.jq" | while read -ra work; do
      for _ in 1 2 3; do "${work[@]}" && break; sleep 1; done
    done
    sleep 1
  done
}

serve persistentvolumes &
serve persistentvolumeclaims
