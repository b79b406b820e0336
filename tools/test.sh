#!/usr/bin/env bash
# Builds everything, installing what that needs, and runs every test. Arguments are flags for Bazel,
# such as --config=asan.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev libstb-dev pocl-opencl-icd
run_bazel test --keep_going "$@" //...
