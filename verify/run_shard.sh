#!/usr/bin/env bash
# What sconce_verify_test runs. Usage: run_shard.sh SCONCE FLAG... -- FILE...
set -euo pipefail

command=("$1" verify)
shift
while [[ $1 != -- ]]; do
  command+=("$1")
  shift
done
[[ -z ${XML_OUTPUT_FILE:-} ]] || command+=(--junit "$XML_OUTPUT_FILE")
if [[ -n ${TEST_TOTAL_SHARDS:-} ]]; then
  command+=(--shard "$((TEST_SHARD_INDEX + 1))/$TEST_TOTAL_SHARDS")
  # Tells Bazel that this test shards itself.
  [[ -z ${TEST_SHARD_STATUS_FILE:-} ]] || touch "$TEST_SHARD_STATUS_FILE"
fi
for file in "$@"; do
  [[ $file != *.textproto ]] || command+=("$file")
done
exec "${command[@]}"
