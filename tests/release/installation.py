"""The Sconce that is being checked or recorded."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
Result = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Installation:
    prefix: Path
    source: Path  # Its checkout, for what only Bazel offers.
    work: Path  # An empty folder, in which everything runs.

    def run(self, *command: str | Path, text: str = "", check: bool = False) -> Result:
        folders = [str(self.prefix / "lib/pkgconfig"), os.environ.get("PKG_CONFIG_PATH", "")]
        path = ":".join(filter(None, folders))
        result = subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            cwd=self.work,
            env=os.environ | {"PKG_CONFIG_PATH": path, "LC_ALL": "C"},
        )
        if check and result.returncode != 0:
            raise OSError(f"{shlex.join(map(str, command))} failed:\n{excerpt(result)}")
        return result

    def flags(self, package: str, *kinds: str) -> list[str]:
        return shlex.split(self.run("pkg-config", *kinds, package, check=True).stdout)

    def include_flags(self) -> list[str]:
        """Finds installed headers, and after them those that are only in the checkout."""
        link = self.work / "checkout/sconce"
        if not link.exists():
            link.parent.mkdir()
            link.symlink_to(self.source)
        installed = ["-I", str(self.prefix / "include"), *self.flags("sconce", "--cflags")]
        return [*installed, "-idirafter", str(link.parent)]


def excerpt(result: Result) -> str:
    """The lines of a failed command's output that say most."""
    lines = (result.stderr or result.stdout).splitlines()
    errors = [line for line in lines if "error" in line or "undefined reference" in line]
    return "\n".join((errors or lines)[:8]) or f"Its exit status is {result.returncode}."


def read_list(path: Path) -> list[str]:
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]


def write_list(path: Path, comment: str, lines: list[str]) -> None:
    path.write_text("\n".join([f"# {comment}", *lines, ""]))
