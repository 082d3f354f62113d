"""The Python API: on a usual input, on one ten times its size, and fed in small blocks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import rotorwatch
from rotorwatch.processing.signals import Samples
from tests.support.simulated import simulate

from .command_rows import RATE_HZ, growth
from .motors import MACHINE, write_manifest
from .rows import Row, duration, interleaved

SECONDS, BLOCK = 6, RATE_HZ // 100

_diagnose = partial(rotorwatch.diagnose, rate_hz=RATE_HZ, **MACHINE)


def _push_blocks(signal: Samples) -> None:
    diagnoser = rotorwatch.Diagnoser(rate_hz=RATE_HZ, **MACHINE)
    for start in range(0, signal.shape[1], BLOCK):
        diagnoser.push(signal[:, start : start + BLOCK])


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    long = simulate(10 * SECONDS, bench=MACHINE, rate_hz=RATE_HZ, channels=4, tach=False)[1].signal
    short = long[:, : SECONDS * RATE_HZ]
    yield growth(f"`diagnose` of {SECONDS} s of 4 channels", _diagnose, short, long)
    blocks_s, whole_s = interleaved(partial(_push_blocks, short), partial(_diagnose, short))
    work, beside = "`Diagnoser`, the same in blocks of 10 ms", f"`diagnose`: {duration(whole_s)}"
    yield Row(work, duration(blocks_s), beside, blocks_s / whole_s)

    usual, large = (write_manifest(folder / f"takes{takes}", takes, 20, 25_600) for takes in (3, 30))
    for name, call in {
        "train": rotorwatch.train,
        "evaluate": partial(rotorwatch.evaluate, hold_out="batch"),
    }.items():
        run = partial(call, bearing=MACHINE["bearing"])
        yield growth(f"`rotorwatch.{name}` on 12 recordings of 20 s", run, usual, large)
