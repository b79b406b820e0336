#!/usr/bin/env bash
# Runs the long forms of the endurance and property tests, and prints their figures. An
# argument is a GoogleTest filter.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev
SCONCE_SOAK=1 run_bazel run //tests/robustness:robustness_test -- \
  --gtest_filter="${1:-EnduranceTest.*:PropertiesTest.*}"
