# shellcheck shell=bash
# Sourced by the tests of the sconce command, which end with `exit $((failures > 0))`.
scratch=$TEST_TMPDIR
failures=0

# has FILE PATTERN: the pattern is sought with the file's lines joined.
has() {
  tr '\n' ' ' <"$1" | LC_ALL=C grep -Eq -- "$2" && return
  echo "wanted /$2/ in $1, which holds:"
  cat "$1"
  failures=$((failures + 1))
}

# expect STATUS PATTERN ARGUMENT...: the pattern is sought in the results, or for a failure in the
# messages. They stay in $scratch/out and $scratch/err.
expect() {
  local status=$1 pattern=$2 stream=out
  tools/sconce "${@:3}" >"$scratch/out" 2>"$scratch/err"
  local got=$?
  ((status == 0)) || stream=err
  ((got == status)) && tr '\n' ' ' <"$scratch/$stream" | grep -Eq -- "$pattern" && return
  echo "sconce ${*:3}: wanted $status and /$pattern/, got $got and:"
  cat "$scratch/out" "$scratch/err"
  failures=$((failures + 1))
}
