#!/usr/bin/env bash
# Usage: prints_test.sh PROGRAM MODEL EXPECTED
set -euo pipefail
here=$PWD
cd "$TEST_TMPDIR"
"$here/$1" "$here/$2" | diff "$here/$3" -
