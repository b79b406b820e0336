#!/usr/bin/env bash
# Builds everything, installing what that needs, and runs every test. Arguments are flags for Bazel,
# such as --config=asan.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev libstb-dev pocl-opencl-icd \
  ocl-icd-libopencl1
# Several tests take cuda for a device that is absent. tools/check_gpu.sh tests a real one.
run_bazel test --keep_going --test_env=CUDA_VISIBLE_DEVICES= "$@" //...
