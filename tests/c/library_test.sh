#!/usr/bin/env bash
# libsconce.so exports the functions of its header and nothing else, and the example runs.
set -euo pipefail

diff <(grep -v '^ *//' runtime/c/sconce.h | grep -oE '\bsconce_[a-z0-9_]+\(' | tr -d '(' | sort -u) \
  <(nm -D --defined-only tools/package/libsconce.so.0 | awk '{ print $3 }' | sort)

examples/c/digit examples/digits/digits.pt | tr '\n' ' ' |
  grep -E '^That is a 7 .* The highest score is for 7\. $'
