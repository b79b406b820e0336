#!/usr/bin/env bash
# Tests with Bazel 7, clang, and conda-forge's current Abseil, protobuf and Highway. Needs micromamba.
# Arguments are flags for Bazel.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

prefix=$CACHE/current
if [[ ! -x $prefix/bin/bazel ]]; then
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge bazel=7 clangxx \
    libstdcxx-devel_linux-64 libabseil libprotobuf libhwy gtest gmock zlib eigen pkg-config \
    rapidjson libdeflate flatbuffers libpng libjpeg-turbo
fi

export PATH=$prefix/bin:$PATH JAVA_HOME=$prefix/lib/jvm
flags=(--repo_env=CC="$prefix/bin/clang" --symlink_prefix=/ --keep_going --define=sconce_warnings=shown
  --repo_env=PKG_CONFIG_PATH="$prefix/lib/pkgconfig:$prefix/share/pkgconfig"
  --{repo,action}_env=CPLUS_INCLUDE_PATH="$prefix/include" --linkopt=-Wl,-rpath,"$prefix/lib")
BAZEL_STARTUP=(--output_base="$CACHE/current-bazel" --max_idle_secs=300)
run_bazel test "${flags[@]}" "$@" -- //tools:sconce \
  //devices/cpu/... //tests/operators:all //tests/files:all //tests/runtime:all //tests/embedded:all
