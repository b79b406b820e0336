#!/usr/bin/env bash
# Cross-compiles for aarch64 on Debian, and runs the tests of kernels, operators and small models
# under qemu-user. Arguments are flags for Bazel.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev lld
libraries=/usr/lib/aarch64-linux-gnu
if [[ ! -e $libraries/libgmock.a || ! -e $libraries/libdeflate.a ]] ||
  ! type aarch64-linux-gnu-g++ qemu-aarch64 >/dev/null 2>&1; then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" dpkg --add-architecture arm64
  require_packages g++-aarch64-linux-gnu qemu-user libpng16-16:arm64 \
    {libabsl-dev,zlib1g-dev,libdeflate-dev,libjpeg62-turbo-dev,libprotobuf-dev,libgtest-dev,libgmock-dev}:arm64
fi

cd "$ROOT"
# Bazel makes the compiler take its linker from /usr/bin, where only lld knows every architecture.
flags=(--linkopt=-fuse-ld=lld --repo_env=CC=aarch64-linux-gnu-gcc --repo_env=PKG_CONFIG_PATH=$libraries/pkgconfig
  --define=sconce_cpu=aarch64 --define=sconce_emulator=qemu-aarch64 --run_under=qemu-aarch64
  --symlink_prefix=/ --keep_going)
BAZEL_STARTUP=(--output_base="$CACHE/aarch64" --max_idle_secs=300)
run_bazel build "${flags[@]}" //examples/embedded:read_digit
qemu-aarch64 "$(run_bazel info bazel-bin)/examples/embedded/read_digit" <examples/digits/seven.txt |
  grep "That is a 7"
# RealTime needs seccomp, which qemu-user refuses.
run_bazel test "${flags[@]}" --test_timeout=900 --test_filter=-RealTime.* "$@" -- //devices/cpu/... \
  //tests/operators:all //tests/runtime:runtime_test //tests/files:all
