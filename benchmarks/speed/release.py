"""The two trees that are timed beside each other: this one, and release 0.1.0 from git's history."""

import os
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import ROTORWATCH

COMMIT = "cc07c60"


@dataclass(frozen=True)
class Tree:
    name: str
    environment: dict[str, str] | None = None

    def rotorwatch(self, *arguments: object) -> str:
        command = [ROTORWATCH, *map(str, arguments)]
        return subprocess.run(
            command, check=True, capture_output=True, text=True, env=self.environment
        ).stdout


OURS = Tree("ours")


def export_release(folder: Path) -> Tree:
    """It runs on the libraries that are installed, and takes the place of the installed package."""
    archive = folder / "release.tar"
    checkout = Path(__file__).parents[2]
    subprocess.run(
        ["git", "archive", "--prefix=rotorwatch/", "-o", archive, COMMIT], cwd=checkout, check=True
    )
    with tarfile.open(archive) as tar:
        tar.extractall(folder / "release", filter="data")
    return Tree("0.1.0", os.environ | {"PYTHONPATH": str(folder / "release")})
