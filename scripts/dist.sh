#!/usr/bin/env bash
# Builds the release archives for every platform into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
rm -rf dist
mkdir dist
for os in linux darwin windows; do
  for arch in amd64 arm64; do
    echo "building $os-$arch"
    GOOS=$os GOARCH=$arch GOFLAGS="${GOFLAGS:-} -trimpath" scripts/build.sh dist/binary
    scripts/package.sh dist/binary "$os-$arch" dist
    rm dist/binary
  done
done
cat dist/checksums.txt
