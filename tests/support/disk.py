"""A full disk: a small one that is really filled if $SMALL_DISK names one, else a limit on files' size."""

import contextlib
import os

import psutil

SMALL_DISK = os.environ.get("SMALL_DISK")


@contextlib.contextmanager
def disk_filled(folder, room_bytes=0):
    """Really fill the small file system that holds `folder`."""
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 16))
        file.truncate(file.tell() - room_bytes)
    try:
        yield
    finally:
        ballast.unlink(missing_ok=True)


@contextlib.contextmanager
def writes_refused(process, room_bytes=1):
    """The system refuses the process's writes past `room_bytes` in any file. Linux only."""
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, limits)


def full_disk(fillable, room_bytes=600_000):
    """Leave this process little room in the folder of the `fillable` fixture."""
    return disk_filled(fillable, room_bytes) if SMALL_DISK else writes_refused(psutil.Process(), room_bytes)
