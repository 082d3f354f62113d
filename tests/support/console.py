"""Stopping a command as its console or a service manager does: all of its processes at once."""

import os
import signal
import subprocess
import sys

import pytest

from .wine import wine_lacks

CTRL_C = pytest.param("SIGINT", id="Ctrl-C")

if sys.platform == "win32":
    OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW}
    # A console that closes reaches Python as Ctrl-Break does.
    HANG_UP = TERMINATE = pytest.param(
        "SIGBREAK", id="Ctrl-Break", marks=wine_lacks("CTRL_BREAK_EVENT in GenerateConsoleCtrlEvent")
    )
else:
    OWN_CONSOLE = {"start_new_session": True}
    HANG_UP, TERMINATE = "SIGHUP", "SIGTERM"

_PRESS = """
import ctypes, signal, sys
kernel = ctypes.windll.kernel32
for stop in (signal.SIGINT, signal.SIGBREAK):
    signal.signal(stop, signal.SIG_IGN)
kernel.FreeConsole()
if not (kernel.AttachConsole(int(sys.argv[1])) and kernel.GenerateConsoleCtrlEvent(int(sys.argv[2]), 0)):
    raise ctypes.WinError()
"""


def signal_all(process, name):
    """`process` was started with `OWN_CONSOLE`."""
    if sys.platform == "win32":  # Only a process on the same console can send these.
        event = signal.CTRL_C_EVENT if name == "SIGINT" else signal.CTRL_BREAK_EVENT
        subprocess.run([sys.executable, "-c", _PRESS, str(process.pid), str(int(event))], check=True)
    else:
        os.killpg(process.pid, signal.Signals[name])
