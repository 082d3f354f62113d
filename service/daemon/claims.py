"""The data folder and the ports, which only one daemon may have."""

import contextlib
import logging
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path

import filelock

from ...configs.bench import Settings
from ...configs.endpoints import Endpoints
from ...configs.errors import UserError
from ..keys import server_key

LEAVING_S = 2.0
"""How long the processes of a daemon that was killed may take to end."""

log = logging.getLogger(__name__)


class FolderLock:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "daemon.lock"
        self._lock = filelock.FileLock(self._path)
        self._inode: int | None = None

    def take(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._lock.acquire(timeout=0)
        self._inode = self._path.stat().st_ino

    def renew(self) -> None:
        """Take it again if its file has gone: a lock on a deleted file keeps nobody out."""
        with contextlib.suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                return
        if self._inode is not None:
            log.warning("%s was deleted", self._path)
        self.release()
        with contextlib.suppress(OSError):  # A folder that cannot be written has its own alarm.
            self.take()

    def release(self) -> None:
        self._inode = None
        self._lock.release()


@contextlib.contextmanager
def claim(settings: Settings) -> Iterator[FolderLock]:
    """Hold the data folder, once the ports have proved free."""
    folder = settings.storage.folder
    lock = FolderLock(folder)
    try:
        lock.take()
    except filelock.Timeout:
        raise UserError(
            f"Another daemon is using {folder}: stop it, or set another [storage] folder"
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Set another [storage] folder."
        ) from None
    try:
        if settings.daemon.keys is not None:
            server_key(settings.daemon.keys)
        endpoints = Endpoints.parse(settings.daemon.endpoint)
        for port in range(endpoints.port, endpoints.port + 3):
            _require(endpoints.host, port, "[daemon] endpoint, which takes three ports in a row")
        if settings.page.enabled:
            _require(settings.page.host, settings.page.port, "[page] port")
        yield lock
    finally:
        lock.release()


def free_ports(count: int, preferred: int | None = None) -> int:
    """The first of `count` free loopback ports in a row."""
    port = preferred
    while port is None or any(_bind_error("127.0.0.1", port + step) for step in range(count)):
        # Below the ports of outgoing connections, which could take ours while a hub restarts.
        port = 20_000 + int.from_bytes(os.urandom(2)) % 12_000
    return port


def _require(host: str, port: int, setting: str) -> None:
    deadline = time.monotonic() + LEAVING_S
    while error := _bind_error(host, port):
        if time.monotonic() > deadline:
            raise UserError(
                f"Cannot listen on {host}:{port} ({error}): stop the daemon or program that has the port, "
                f"or set another {setting}"
            )
        time.sleep(0.1)


def _bind_error(host: str, port: int) -> str | None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server(("" if host == "*" else host, port), family=family).close()
    except OSError as error:
        return str(error.strerror).partition(" (while")[0]
    return None
