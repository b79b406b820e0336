#!/usr/bin/env bash
# Builds the sconce command, installing what that needs, and runs it with these arguments.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}"
run_bazel build --show_result=0 //tools:sconce >&2
exec "$ROOT/bazel-bin/tools/sconce" "$@"
