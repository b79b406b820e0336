#!/usr/bin/env bash
# Builds the sconce command and the example plug-in, and installs them under PREFIX.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

if (($# != 1)) || [[ -z $1 || $1 == -* ]]; then
  echo "Usage: tools/install.sh PREFIX    (for example: tools/install.sh ~/.local)" >&2
  exit 2
fi

require_packages "${BUILD_PACKAGES[@]}"
run_bazel build --show_result=0 //tools:sconce //examples/foo_device:libsconce_foo.so >&2
install -D --strip "$ROOT/bazel-bin/tools/sconce" "$1/bin/sconce"
install -D --strip "$ROOT/bazel-bin/examples/foo_device/libsconce_foo.so" \
  "$1/lib/sconce/libsconce_foo.so"
echo "Installed $1/bin/sconce and $1/lib/sconce/libsconce_foo.so" >&2
