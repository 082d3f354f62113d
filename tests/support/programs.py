"""Outside programs that some tests drive."""

import os
import shutil
import subprocess

import pytest

from .wine import WINE, HostProcess


def find_program(name, *other_names):
    """Its path. Without it the test is skipped or, in CI, fails."""
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    for candidate in (name, *other_names):
        if path := shutil.which(candidate, path=folders):
            return path
    reason = f"needs {name} on PATH (on Debian: apt-get install {name})"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def start_program(folder, name, *arguments):
    """Start it in `folder`. Under Wine it is the host's, so give it only relative paths."""
    if WINE:
        return HostProcess([name, *arguments], folder)
    return subprocess.Popen([find_program(name), *arguments], cwd=folder)
