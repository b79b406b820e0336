#!/usr/bin/env bash
# Runs the long forms of the endurance and property tests, and prints their figures.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev
run_bazel test --test_env=SCONCE_SOAK=1 --test_filter="${1:-EnduranceTest.*:PropertiesTest.*}" \
  --test_output=streamed --test_timeout=3600 --nocache_test_results \
  //tests/robustness:robustness_test
