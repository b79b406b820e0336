#!/usr/bin/env bash
set -uo pipefail
fixtures=tests/runtime/fixtures
failed=0

# expect PATTERN COMMAND...
expect() {
  local output
  output=$("${@:2}" 2>&1 | tr '\n' ' ')
  [[ $output =~ $1 ]] || { echo "${*:2} printed: $output" && failed=1; }
}

expect '^That is a 7 ' examples/embedded/read_digit <examples/digits/seven.txt
expect '^(0\.00[0-9]+ ){3}$' tests/embedded/xor $fixtures/xor.pt 1 2
expect '^(-?[0-9.]+) \1 \1 $' tests/embedded/planned $fixtures/planned.pt 2 8 6 7
expect 'leaves out aten::conv2d.*archives' tests/embedded/xor $fixtures/planned.pt 2 8 6 7
exit $failed
