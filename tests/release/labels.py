"""The Bazel labels that other workspaces may name."""

from collections.abc import Iterator
from pathlib import Path

from installation import Installation, excerpt, read_list

# What `bazel query --keep_going` exits with when some of its targets are missing.
PARTIAL_ANSWER = 3


def check(sconce: Installation, release: Path) -> Iterator[str]:
    labels = read_list(release / "labels.txt")
    query = f'attr(visibility, "//visibility:public", set({" ".join(labels)}))'
    script = 'source "$0" && run_bazel query --keep_going "$1"'
    result = sconce.run("bash", "-c", script, sconce.source / "tools/packages.sh", query)
    if result.returncode not in (0, PARTIAL_ANSWER):
        raise OSError(f"bazel query failed:\n{excerpt(result)}")
    for label in labels:
        if label not in result.stdout.split():
            yield f"The Bazel target {label} is gone, or is no longer public."
