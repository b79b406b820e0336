#!/usr/bin/env bash
# Usage: merge.sh LD NM OBJCOPY AR OBJECT ARCHIVE LINKER_INPUT...    See merge.bzl.
set -euo pipefail
ld=$1 nm=$2 objcopy=$3 ar=$4 object=$5 archive=$6
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$ld" -r -o "$work/merged.o" "${@:7}"

# Making protobuf's symbols local is not enough: a linker keeps one group of sections of each name,
# and would drop these inline functions for those of the program's own protobuf.
"$nm" --defined-only --format=just-symbols "$work/merged.o" |
  grep -E '6google8protobuf|google_2fprotobuf|model_2eproto|10model_json|^_?libdeflate_' | sort -u >"$work/private"
sed 's/.*/& &.sconce/' "$work/private" >"$work/renamed"
sed 's/$/.sconce/' "$work/private" >"$work/local"
# Only weak and global symbols can be made local, and GCC makes some unique.
"$objcopy" --redefine-syms="$work/renamed" --weaken-symbols="$work/local" "$work/merged.o"
"$objcopy" --localize-symbols="$work/local" "$work/merged.o" "$object"
"$ar" rcsD "$archive" "$object"
