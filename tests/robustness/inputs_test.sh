#!/usr/bin/env bash
# Gives the sconce command inputs as people and other programs write them.
set -uo pipefail
source tests/support/expect.sh
double=(run tests/runtime/fixtures/language.pt)

# with_file NAME PRINTF_FORMAT STATUS PATTERN
with_file() {
  # shellcheck disable=SC2059
  printf "$2" >"$scratch/$1"
  expect "$3" "$4" "${double[@]}" "$scratch/$1"
}

with_file EXPORT.JSON '\xef\xbb\xbf[1.5,\r\n\t2]\r\n\r\n' 0 '\[3, 4\]'
with_file little.json '\xff\xfe[\x001\x00.\x005\x00]\x00\r\x00\n\x00' 0 '\[3\]'
with_file big.json '\xfe\xff\x00[\x001\x00.\x005\x00]' 0 '\[3\]'
with_file python.json '[NaN, Infinity, -Infinity, 1e0]' 0 '\[nan, inf, -inf, 2\]'
with_file zero.json '[0E7, 0E000007]' 0 '\[0, 0\]'
with_file comma.json '[1,\n2,\n]' 1 'comma.json.*line 3'
with_file lines.json '[1]\n[2]\n' 1 'line 2'
with_file empty.json '' 1 'not JSON'
with_file quoted.json '["1.5"]' 1 'not the string 1.5'
with_file flat.json '{"dtype": "float64", "shape": [2, 1], "values": [1, "nan"]}' 0 'float64\[2, 1\].*nan'
with_file misshapen.json '{"dtype": "int8", "shape": [1, 2], "values": [[1], [2]]}' 1 'not \[1, 2\]'
with_file twice.json '{"values": [1], "values": [2]}' 1 'given twice'
with_file deep.json "$(printf '[%.0s' {1..5000})" 1 '256 deep'

expect 1 'uint8 cannot hold 300' "${double[@]}" '[300]:uint8'
expect 1 'int64 cannot hold 1.5' "${double[@]}" '[1.5]:int64'
expect 1 'float32 cannot hold' "${double[@]}" '[1e39]'
expect 1 '64-bit' "${double[@]}" '[123456789012345678901]'
expect 1 'column 5' "${double[@]}" '[1, x]'

tools/sconce "${double[@]}" '[[1.0, NaN]]' --output "$scratch/result.json"
expect 0 'float32\[1, 2\] +\[\[4, nan\]\]' "${double[@]}" "$scratch/result.json"
expect 0 'float64\[1\] +\[3\]' "${double[@]}" <(echo '[1.5]'):float64
expect 0 '\[3\]' "${double[@]}" /dev/stdin <<<'[1.5]'

archives=tests/files/fixtures/archives
expect 1 'from .*generate.py:[0-9]+: hidden = ' run $archives/source_map.pt '[[1.0]]'

# The bytes of a weight change, and its checksum does not.
tools/sconce convert $archives/xor.pt "$scratch/edited.pt"
LC_ALL=C sed -i 's/\x00\x00\x80\xbf/\x00\x00\x00\xc0/' "$scratch/edited.pt"
expect 1 'checksum.*--no-checksums' run "$scratch/edited.pt" '[[1.0, 1, 0]]'
expect 0 '\[2\]' run "$scratch/edited.pt" '[[1.0, 1, 0]]' --no-checksums
tools/sconce convert "$scratch/edited.pt" "$scratch/edited.pt" --no-checksums
expect 0 '\[2\]' run "$scratch/edited.pt" '[[1.0, 1, 0]]'

habits=$archives/habits.pt
expect 0 True run $habits --method mode
expect 0 False run $habits --method mode --eval
tools/sconce run $habits --method box --output "$scratch/box.json"
has "$scratch/box.json" '^\{"width":3,"label":"b"\}'
expect 0 'No gradient.*aten::geqrf' check $habits

npy() {
  with_file x.npy "\\x93NUMPY\\x01\\x00\\x46\\x00$(printf '%-69s' "{'descr': '$1', 'fortran_order': $2, 'shape': ($3), }")\\n$4" "${@:5}"
}
npy '|u1' True '2, 3' '\1\2\3\4\5\6' 0 '\[\[2, 6, 10\], +\[4, 8, 12\]\]'
npy '>i2' False '2,' '\1\0\0\1' 0 '\[512, 2\]'
npy '<U1' False '1,' 'a\0\0\0' 1 'astype'
double=(run tests/runtime/fixtures/xor.pt)
npy '<f8' False '2,' '\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0' 1 'float64.*float32'
exit $((failures > 0))
