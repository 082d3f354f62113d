"""Makes Wine 8 more like Windows. `.ci/windows` installs it as sitecustomize."""

import _winapi
import functools
import time


def _ticking_time():
    return time.time_ns() // 15_625_000 / 64


# Wine crashes in CopyFile2. Without it, shutil copies by itself.
vars(_winapi).pop("CopyFile2", None)

# On Windows this clock ticks 64 times a second, and on Wine it runs smoothly.
# Dask loops until five readings are equal. A partial, like the built-in, never becomes a method.
time.time = functools.partial(_ticking_time)
