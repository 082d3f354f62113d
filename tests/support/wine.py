"""What the tests need under Wine, where Chromium and mosquitto are the Linux host's. See .ci/windows."""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from .daemon import wait_for

WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")


def wine_lacks(gap):
    return pytest.mark.skipif(WINE, reason=f"Wine 8 lacks {gap}")


def host_uri(uri):
    """A file on drive C, as the host's Chromium finds it."""
    return uri.replace("file:///C:", f"file://{os.environ['WINEPREFIX']}/drive_c") if WINE else uri


class HostProcess:
    """Like `Popen`, for a Linux program. Wine gives no handle to one, so a shell reports through files."""

    def __init__(self, command, cwd):
        self._notes = Path(tempfile.mkdtemp(dir=cwd))
        self._shell('PATH=$PATH:/usr/sbin; "$@" & echo $! >"$0/pid"; wait $!; echo $? >"$0/status"', *command)
        self._read("pid")

    def terminate(self):
        self._shell('kill "$1"', self._read("pid"))

    def wait(self):
        return int(self._read("status"))

    def _read(self, name):
        note = self._notes / name
        return wait_for(lambda: note.exists() and note.read_text(encoding="ascii").strip(), what=note)

    def _shell(self, script, *arguments):
        import _winapi

        line = subprocess.list2cmdline([r"Z:\bin\sh", "-c", script, self._notes.name, *arguments])
        _winapi.CreateProcess(None, line, None, None, False, 0, None, str(self._notes.parent), None)
