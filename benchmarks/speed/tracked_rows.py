"""A bench whose speed is tracked from its signal, beside the same bench with a tach."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rotorwatch
from tests.support.simulated import simulate

from .rows import Row, duration, interleaved

SECONDS = 20
SPEEDS = {"steady": [[0, 2950]], "always ramping": [[0, 1200], [10, 3400], [20, 1200]]}


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    for channels, rate_hz in ((4, 51_200), (1, 25_600)):
        for name, speed in SPEEDS.items():
            _, block = simulate(SECONDS, channels=channels, rate_hz=rate_hz, speed=speed)
            run = partial(rotorwatch.diagnose, block.signal, rate_hz=rate_hz, bearing="6205")
            tracked_s, tach_s = interleaved(partial(run, rpm="800-3700"), partial(run, tach=block.tach))
            work = (
                f"`diagnose` of {SECONDS} s with tracked speed, {channels} x {rate_hz / 1000:g} kHz, {name}"
            )
            ratio = tracked_s / tach_s
            yield Row(
                work, duration(tracked_s), f"a tach: {duration(tach_s)}", ratio, "at most 1.5x", ratio <= 1.5
            )
