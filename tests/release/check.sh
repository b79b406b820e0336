#!/usr/bin/env bash
# Checks that the Sconce installed under PREFIX keeps the promises of every release.
#
# Usage: check.sh PREFIX [PART...]    See README.md for the parts. By default, all.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/packages.sh
source "$here/../../tools/packages.sh"

require_packages g++ pkg-config python3
exec python3 -B "$here/check.py" "$@"
