#!/usr/bin/env bash
# with-operator.sh BINARY CMD...: runs CMD in a lab that has that build of the operator.
# A lab that was not up before is taken down after, however CMD ends.
set -euo pipefail
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need_root

if "$LAB" status >/dev/null; then
  "$LAB" install
else
  trap '"$LAB" down' EXIT
  "$LAB" up
fi
"$LAB" deploy "$1"
"$LAB" exec "${@:2}"
