"""`replay` of a long file, as a whole command, beside the last release."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .command_rows import BEARING, RATE_HZ, READING, wall_seconds
from .motors import train_model, write_recording
from .release import OURS, export_release
from .rows import Row, speedup


def _seconds(command: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of the processor."""
    before = os.times()
    return wall_seconds(command, 1), sum(os.times()[2:4]) - sum(before[2:4])


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    release = export_release(folder)
    for channels, minutes, trained in ((1, 30, False), (1, 30, True), (4, 10, True)):
        path = folder / f"{channels}.wav"
        if not path.exists():
            write_recording(path, (20 if quick else 60) * minutes, "bearing_outer", RATE_HZ, channels)
        sides = []
        for tree in (OURS, release):
            taught = folder / f"{tree.name}-{channels}"
            options = ("--model", train_model(taught, RATE_HZ, channels, tree)) if trained else BEARING
            sides.append(partial(tree.rotorwatch, "replay", path, *READING, "--jsonl", *options))
        turns = [[_seconds(side) for side in sides] for _ in range(1 if quick else 3)]
        (ours_s, ours_cpu_s), (release_s, release_cpu_s) = np.median(turns, axis=0).tolist()
        size = f"{minutes / (3 if quick else 1):.3g} minutes of {channels} x 51.2 kHz"
        work = f"`replay` of {size}, {'trained model' if trained else 'expert rules'}"
        row = speedup(work, ours_s, release.name, release_s, 2)
        cores = f" on {ours_cpu_s / ours_s:.1f} cores", f" on {release_cpu_s / release_s:.1f}"
        yield replace(row, ours=row.ours + cores[0], beside=row.beside + cores[1])
