#!/usr/bin/env bash
# Prints the stripped sizes of the command and of selective programs, and their peak memory.
# Usage: tools/embed/sizes.sh CASES, the folder that tests/conformance/prepare prints.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/../packages.sh"

cases=$(realpath -e "${1:?Usage: tools/embed/sizes.sh CASES}")
require_packages "${BUILD_PACKAGES[@]}" time
package=$ROOT/out/sizes
mkdir -p "$package"
trap 'rm -rf "$package"' EXIT

declare -A shapes=([policy_mlp]="1 48" [mobilenet_v2]="1 3 224 224")
echo 'load("//tools/embed:embedded.bzl", "sconce_embedded_binary")' >"$package/BUILD.bazel"
for model in "${!shapes[@]}"; do
  cp "$cases/bench/$model/model.pt" "$package/$model.pt"
  echo "sconce_embedded_binary(name = '$model', srcs = ['//tools/embed:minimal.cc']," \
    "archives = ['$model.pt'], isa = '${ISA:-avx2}')" >>"$package/BUILD.bazel"
done
run_bazel build --show_result=0 //tools:sconce //out/sizes:all >&2

strip -o "$package/program" "$ROOT/bazel-bin/tools/sconce"
echo "sconce: $(stat -c %s "$package/program") bytes"
for model in "${!shapes[@]}"; do
  strip -o "$package/program" "$ROOT/bazel-bin/out/sizes/$model"
  # shellcheck disable=SC2086
  peak=$(command time -f %M "$package/program" "$package/$model.pt" ${shapes[$model]} 2>&1 >/dev/null)
  echo "$model: $(stat -c %s "$package/program") bytes, peak memory $peak KiB"
done
