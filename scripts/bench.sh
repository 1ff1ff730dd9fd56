#!/usr/bin/env bash
# Measures the plugin beside plain Helm, and beside helmfile and helmwave if they are on the PATH.
# usage: bench.sh [-charts FOLDER] [-diff-plugin FOLDER] [-cases LIST]; -help lists all options.
set -euo pipefail
diff_plugin=$(command -v helm >/dev/null && helm env HELM_PLUGINS || true)/helm-diff
# shellcheck source=scripts/sandbox.sh
source "$(dirname "$0")/sandbox.sh"
go build -C "$root" -o "$sandbox/bench" ./test/bench
"$sandbox/bench" -root "$root" -cluster "$sandbox/cluster" -diff-plugin "$diff_plugin" "$@"
