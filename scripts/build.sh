#!/bin/sh
# Builds the plugin's binary, for GOOS and GOARCH if they are set.
# usage: build.sh [OUTPUT]
set -eu
cd "$(dirname "$0")/.."
version=$(sed -n 's/^version: *//p' plugin.yaml)
commit=$(git describe --always --dirty --exclude '*' 2>/dev/null || echo unknown)
CGO_ENABLED=0 go build -buildvcs=false -ldflags "-s -w -X main.version=$version -X main.commit=$commit" \
  -o "${1:-bin/helm-sequence$(go env GOEXE)}" ./cmd/helm-sequence
