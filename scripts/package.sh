#!/usr/bin/env bash
# Packs one binary into the two forms of archive that Helm installs, and renews checksums.txt.
# usage: package.sh BINARY OS-ARCH FOLDER
set -euo pipefail
binary=$1 platform=$2
mkdir -p "$3"
out=$(cd "$3" && pwd)
root=$(cd "$(dirname "$0")/.." && pwd)
version=$(sed -n 's/^version: *//p' "$root/plugin.yaml")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/sequence/bin"
name=helm-sequence
if [[ $platform == windows-* ]]; then name+=.exe; fi
cp "$binary" "$stage/sequence/bin/$name"
cp "$root/plugin.complete" "$stage/sequence/"
# With the binary inside, no hook is needed, and so no shell on Windows.
sed '/^#/d; /^hooks:/,$d' "$root/plugin.yaml" >"$stage/sequence/plugin.yaml"

# From a URL, Helm 3 needs plugin.yaml at the top, with no "./". From a file, Helm 4 needs the folder.
export COPYFILE_DISABLE=1
tar -czf "$out/helm-sequence-$version-$platform.tgz" -C "$stage/sequence" plugin.yaml plugin.complete bin
tar -czf "$out/sequence-$version-$platform.tgz" -C "$stage" sequence

cd "$out"
if command -v sha256sum >/dev/null; then sha256sum -- *.tgz; else shasum -a 256 -- *.tgz; fi >checksums.txt
