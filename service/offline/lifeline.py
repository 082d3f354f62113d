"""Ends helper processes with their parent. Left to themselves, they would outlive a kill."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection
from typing import Any


@functools.cache
def _pipe() -> tuple[Any, Any]:
    """Only this process has the second end, so the first ends when this process does."""
    return multiprocessing.Pipe(duplex=False)


def lifeline() -> tuple[Connection]:
    """The arguments for `follow`."""
    return _pipe()[:1]


def follow(line: Connection) -> None:
    """A helper's first call. Ctrl-C reaches the whole console, and is the parent's to act on."""

    def wait() -> None:
        with contextlib.suppress(EOFError, OSError):
            line.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
