#!/usr/bin/env bash
# Under `bazel run`, rewrites the list in docs/operators.md. Under `bazel test`, checks it.
set -euo pipefail
page=${BUILD_WORKSPACE_DIRECTORY:-.}/docs/operators.md
current=$(sed '/^<!-- The rest is generated/q' "$page" && tools/operator_docs/print)

if [[ -n ${BUILD_WORKSPACE_DIRECTORY:-} ]]; then
  echo "$current" >"$page"
elif ! diff "$page" - <<<"$current"; then
  echo "docs/operators.md is out of date. Run: bazel run //tools/operator_docs" >&2
  exit 1
fi
