#!/usr/bin/env bash
# Prints the stripped sizes of the command and of selective programs, and their peak memory.
# Usage: tools/embed/sizes.sh CASES, the folder that tests/conformance/prepare prints.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/../packages.sh"

cases=$(realpath -e "${1:?Usage: tools/embed/sizes.sh CASES}")
require_packages "${BUILD_PACKAGES[@]}" time
package=$ROOT/measured_sizes
mkdir -p "$package"
trap 'rm -rf "$package"' EXIT

declare -A shapes=([policy_mlp]="1 48" [mobilenet_v2]="1 3 224 224")
declare -A variants=([default]="" [smallest]="smallest = True"
  [smallest_without_plans]="smallest = True, plans = False")
echo 'load("//tools/embed:embedded.bzl", "sconce_embedded_binary")' >"$package/BUILD.bazel"
for model in "${!shapes[@]}"; do
  cp "$cases/bench/$model/model.pt" "$package/$model.pt"
  for variant in "${!variants[@]}"; do
    echo "sconce_embedded_binary(name = '${model}_$variant', srcs = ['//tools/embed:minimal.cc']," \
      "archives = ['$model.pt'], isa = '${ISA:-avx2}', ${variants[$variant]})" >>"$package/BUILD.bazel"
  done
done
run_bazel build --show_result=0 //tools:sconce //measured_sizes:all >&2

strip -o "$package/program" "$ROOT/bazel-bin/tools/sconce"
echo "sconce: $(stat -c %s "$package/program") bytes"
for model in "${!shapes[@]}"; do
  read -ra sizes <<<"${shapes[$model]}"
  for variant in "${!variants[@]}"; do
    strip -o "$package/program" "$ROOT/bazel-bin/measured_sizes/${model}_$variant"
    peak=$(command time -f %M "$package/program" "$package/$model.pt" "${sizes[@]}" 2>&1 >/dev/null)
    echo "$model, $variant: $(stat -c %s "$package/program") bytes, peak memory $peak KiB"
  done
done
