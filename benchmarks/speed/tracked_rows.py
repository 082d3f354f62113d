"""A bench whose speed is tracked from its signal, beside the same bench with a tach."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import rotorwatch
from rotorwatch.configs.bench import Bench
from rotorwatch.processing.signals import Block, Stream
from rotorwatch.service.offline.windows import cut_turns
from tests.support.simulated import simulate

from .rows import Row, duration, interleaved

SECONDS, RANGE = 20, "800-3700"
SPEEDS = {"steady": [[0, 2950]], "always ramping": [[0, 1200], [10, 3400], [20, 1200]]}


def _cut(stream: Stream, block: Block, **settings: str) -> None:
    list(cut_turns([block], stream, Bench.model_validate({"bearing": "6205", **settings}), 15))


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    for channels, rate_hz in ((4, 51_200), (1, 25_600)):
        for name, speed in SPEEDS.items():
            stream, block = simulate(SECONDS, channels=channels, rate_hz=rate_hz, speed=speed)
            run = partial(rotorwatch.diagnose, block.signal, rate_hz=rate_hz, bearing="6205")
            tracked_s, tach_s, tracker_s, pulses_s = interleaved(
                partial(run, rpm=RANGE),
                partial(run, tach=block.tach),
                partial(_cut, replace(stream, has_tach=False), replace(block, tach=None), rpm=RANGE),
                partial(_cut, stream, block),
            )
            yield Row(
                f"`diagnose` of {SECONDS} s with tracked speed, {channels} x {rate_hz / 1000:g} kHz, {name}",
                f"{duration(tracked_s)}, {duration(tracker_s)} of it to cut windows",
                f"a tach: {duration(tach_s)}, {duration(pulses_s)}",
                tracked_s / tach_s,
                "at most 1.5x",
                tracked_s <= 1.5 * tach_s,
            )
