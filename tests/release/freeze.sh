#!/usr/bin/env bash
# Writes the record of a release. See README.md.
#
# Usage: freeze.sh FOLDER PREFIX SOURCE
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/packages.sh
source "$here/../../tools/packages.sh"

require_packages g++ pkg-config clang python3 python3-venv
venv=$CACHE/libclang-18
if ! "$venv/bin/python" -c 'import clang.cindex' 2>/dev/null; then
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check libclang==18.1.1
fi
exec "$venv/bin/python" -B "$here/freeze.py" "$@"
