#!/usr/bin/env bash
# Runs tests under a sanitizer. Further arguments are flags for Bazel.
#
# Usage: test_sanitized.sh loader|threads [FLAG...]
#   loader    the readers and the compiler, under AddressSanitizer and UBSan
#   threads   modules and clones on many threads, under ThreadSanitizer
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

case ${1:-} in
  loader)
    files='^archive/,^ir/,^devices/[^/]*$,^devices/tensors/,^devices/support/,^tests/files/'
    flags=(--per_file_copt="$files@-fsanitize=address,-fsanitize=undefined,-fno-sanitize-recover=all,-O0,-U_FORTIFY_SOURCE,-g1"
      "--linkopt=-fsanitize=address,undefined" --test_env=ASAN_OPTIONS=allocator_may_return_null=1
      "--test_filter=-EnduranceTest.*:FuzzTest.Each*:FuzzTest.No*:*OneLongOperator*")
    tests=(//tests/files:all //tests/robustness:robustness_test)
    ;;
  threads)
    flags=(--per_file_copt='.*,-_avx512$,-_portable$@-fsanitize=thread,-O1,-g1,-Wno-error'
      --linkopt=-fsanitize=thread --linkopt=-lhwy
      --test_env=SCONCE_ISA=avx2 --test_env=TSAN_OPTIONS=halt_on_error=1
      "--test_filter=*Thread*:Plans.*")
    tests=(//tests/runtime:runtime_test //tests/robustness:robustness_test)
    ;;
  *)
    echo "Usage: tools/test_sanitized.sh loader|threads [FLAG...]" >&2
    exit 2
    ;;
esac

require_packages "${BUILD_PACKAGES[@]}" libgtest-dev libgmock-dev
# An output base of its own leaves the ordinary build as it is. What is not instrumented is the same
# in both, and comes from the disk cache.
BAZEL_STARTUP=(--output_base="$CACHE/sanitized-$1-$(cksum <<<"$ROOT" | cut -d' ' -f1)" --max_idle_secs=60)
run_bazel test --keep_going --symlink_prefix=/ --experimental_no_product_name_out_symlink \
  --disk_cache="$CACHE/bazel" --strip=never --test_timeout=900 "${flags[@]}" "${@:2}" "${tests[@]}"
