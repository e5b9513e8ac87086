#!/usr/bin/env bash
# pack.sh FOLDER REF ENTRYPOINT FILE...: writes an image archive into FOLDER, unless the same one is there.
# Binaries go under /usr/local/bin, with their libraries; a FILE that is a folder is laid over the root.
# Like the official etcd image it has no shell, and with no ENTRYPOINT the first file is its default command.
# A Go program in it runs on one thread: dozens of members share two cores, and idle threads spin before they sleep.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
folder=$1 ref=$2 entrypoint=$3
shift 3
umask 022

mkdir -p "$folder"
work=$(mktemp -d -p "$folder")
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/fs/{usr/local/bin,etc,var/lib/etcd}
mkdir -m 1777 "$work/fs/tmp"
echo 'hosts: files dns' >"$work/fs/etc/nsswitch.conf"
printf '%s\n' root:x:0:0::/root:/sbin/nologin nonroot:x:65532:65532::/home/nonroot:/sbin/nologin >"$work/fs/etc/passwd"
for file; do
  if [[ -d $file ]]; then
    cp -a "$file/." "$work/fs"
    continue
  fi
  install "$file" "$work/fs/usr/local/bin"
  { ldd "$file" 2>/dev/null || true; } | awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^\//) print $i }' |
    xargs -r cp -L --parents -t "$work/fs"
done

# Fixed order, owner and times: the same files make the same image.
archive() { tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$@"; }
archive -C "$work/fs" -cf "$work/layer.tar" .
jq -n --arg layer "sha256:$(openssl dgst -sha256 -r "$work/layer.tar" | cut -d' ' -f1)" --arg arch "$(dpkg --print-architecture)" \
  --arg entrypoint "$entrypoint" --arg first "/usr/local/bin/$(basename "$1")" --arg user "${LAB_IMAGE_USER:-0}" '{
    architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: ({Env: ["PATH=/usr/local/bin:/usr/bin:/bin", "GOMAXPROCS=1"], User: $user}
      + if $entrypoint == "" then {Cmd: [$first]} else {Entrypoint: ($entrypoint | split(" "))} end)
  }' >"$work/config.json"
jq -n --arg ref "$ref" '[{Config: "config.json", RepoTags: [$ref], Layers: ["layer.tar"]}]' >"$work/manifest.json"
archive -C "$work" -cf "$work/image" manifest.json config.json layer.tar
target=$folder/${ref//[\/:]/_}.tar
cmp -s "$work/image" "$target" || mv "$work/image" "$target"
