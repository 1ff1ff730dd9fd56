#!/bin/sh
# Helm's install and update hook: puts the binary in bin/.
set -eu
cd "$(dirname "$0")"
[ -x bin/helm-sequence ] && [ "${1:-}" != --update ] && exit
if ! command -v go >/dev/null; then
  echo "helm sequence: building from source needs Go (https://go.dev/dl/)" >&2
  exit 1
fi
sh scripts/build.sh
