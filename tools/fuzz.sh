#!/usr/bin/env bash
# Builds the fuzzers with clang, AddressSanitizer and UBSan, seeds them, and runs them: one
# on each core, or JOBS at a time.
set -euo pipefail
# shellcheck source=tools/packages.sh
source "$(dirname "$(readlink -f "$0")")/packages.sh"

export LOADER_TARGETS="zip checkpoint_pickle script_pickle model_json exported flatbuffer safetensors npy script"
export RUNTIME_TARGETS="run operator"
FUZZ=tests/robustness/fuzz
WORK=$CACHE/fuzz

usage() {
  echo "Usage: tools/fuzz.sh SECONDS [TARGET...]    (for example: tools/fuzz.sh 900 zip npy)" >&2
  echo "Targets that build only the loader: $LOADER_TARGETS" >&2
  echo "Targets that build the whole runtime: $RUNTIME_TARGETS" >&2
  exit 2
}

part_of() {
  [[ " $LOADER_TARGETS " != *" $1 "* ]] || echo loader
  [[ " $RUNTIME_TARGETS " != *" $1 "* ]] || echo runtime
}

# An output base of its own leaves the ordinary build as it is. RapidJSON 1.1 adds to a null pointer
# to learn that its stack has no room yet.
build_fuzzer() {
  local sanitizers=-fsanitize=address,undefined
  BAZEL_STARTUP=(--output_base="$WORK/bazel" --max_idle_secs=300)
  run_bazel build --repo_env=CC=clang --action_env=CC=clang --define=sconce_warnings=shown \
    --symlink_prefix="$WORK/bazel-" --experimental_no_product_name_out_symlink --strip=never \
    --per_file_copt='.*@-O1,-gline-tables-only,-U_FORTIFY_SOURCE' \
    --per_file_copt='archive/io/json\.cc@-fno-sanitize=pointer-overflow' \
    --copt=$sanitizers,fuzzer-no-link --copt=-fno-sanitize=vptr,function \
    --copt=-fno-sanitize-recover=all --linkopt=$sanitizers --linkopt=-fsanitize-link-c++-runtime \
    --linkopt=-lhwy \
    --show_result=0 --show_progress_rate_limit=30 "//$FUZZ:$1_fuzzer" >&2
}

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || usage
seconds=$1
targets=("${@:2}")
((${#targets[@]} > 0)) || read -ra targets <<<"$RUNTIME_TARGETS $LOADER_TARGETS"
for target in "${targets[@]}"; do
  [[ -n $(part_of "$target") ]] || usage
done

require_packages "${BUILD_PACKAGES[@]}" clang libclang-rt-dev python3
mkdir -p "$WORK"
export SCONCE_FUZZ_SCHEMAS=$WORK/schemas.txt
if [[ ! -s $SCONCE_FUZZ_SCHEMAS || ${targets[*]} == *operator* ]]; then
  run_bazel run "//$FUZZ:list_schemas" >"$SCONCE_FUZZ_SCHEMAS"
fi
# Debian's protobuf is not instrumented, and a tensor that is too large is an error, not a finding.
export ASAN_OPTIONS=detect_container_overflow=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
  local target=$1 folder=$WORK/$1
  mkdir -p "$folder/corpus"
  python3 -B "$ROOT/$FUZZ/seeds.py" "$target" "$SCONCE_FUZZ_SCHEMAS" "$folder/corpus"
  if SCONCE_FUZZ_TARGET=$target "$WORK/bazel-bin/$FUZZ/$(part_of "$target")_fuzzer" \
    -max_total_time="$seconds" -timeout=20 -max_len=30000 -artifact_prefix="$folder/" \
    "$folder/corpus" 2>"$folder/log"; then
    echo "$target: $(tail -n 1 "$folder/log"), and no finding"
  else
    tail -n 60 "$folder/log" >&2
    echo "$target: a finding. Once it is fixed, keep its input in $FUZZ/kept/$target"
    return 1
  fi
}

for part in $(for target in "${targets[@]}"; do part_of "$target"; done | sort -u); do
  (build_fuzzer "$part")
done
export -f fuzz part_of
export ROOT FUZZ WORK seconds
printf '%s\n' "${targets[@]}" | xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'fuzz "$1"' fuzz
