"""Whole commands, from the start of the process: on a usual input, and on one ten times its size."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import zmq

from rotorwatch.service.daemon.claims import free_ports
from tests.support.commands import ROTORWATCH

from .motors import MACHINE, RPM, rotorwatch, write_manifest, write_recording
from .rows import Row, duration, within

RATE_HZ = 51_200
LONG_S = 1800
START_S = 0.5
READING = ("--rpm", RPM, "--scale", 1)
BEARING = ("--bearing", MACHINE["bearing"])

InputT = TypeVar("InputT")


def wall_seconds(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _start_watch() -> None:
    """Run `watch` until it has subscribed."""
    endpoint = f"tcp://127.0.0.1:{free_ports(3)}"
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.bind(endpoint)
        with subprocess.Popen([ROTORWATCH, "watch", endpoint], stdout=subprocess.DEVNULL) as watch:
            socket.recv()
            watch.kill()


def growth(work: str, command: Callable[[InputT], object], usual: InputT, large: InputT) -> Row:
    usual_s, large_s = wall_seconds(partial(command, usual)), wall_seconds(partial(command, large), 1)
    ratio = large_s / usual_s
    return Row(
        f"{work}, ten times the input",
        duration(large_s),
        duration(usual_s),
        ratio,
        "at most 10x",
        ratio <= 10,
    )


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    yield within("`--help`", wall_seconds(partial(rotorwatch, "--help")), START_S)
    yield within("`watch`, until it has subscribed", wall_seconds(_start_watch), START_S)

    short, long = (
        write_recording(folder / f"{seconds}.wav", seconds, "bearing_outer", RATE_HZ)
        for seconds in (LONG_S // 10, LONG_S)
    )
    yield growth(
        "`replay` of 3 minutes", lambda file: rotorwatch("replay", file, *READING, *BEARING), short, long
    )
    yield growth("`inspect` of 3 minutes", partial(rotorwatch, "inspect"), short, long)

    def init(file: Path) -> None:
        (out := folder / "bench.toml").unlink(missing_ok=True)
        rotorwatch("init", file, *READING, *BEARING, "--no-questions", "--out", out)

    def test(file: Path) -> None:
        with contextlib.suppress(subprocess.CalledProcessError):  # The motor fails.
            rotorwatch("test", file, *READING, *BEARING, "--serial", file.stem, "--report", report)
        report.unlink()

    report = folder / "report.html"
    yield growth("`init` from 3 minutes", init, short, long)
    yield growth("`test` of 3 minutes, with its report", test, short, long)
    why = partial(rotorwatch, "replay", long, *READING, *BEARING, "--why")
    yield growth("`replay --why` of window 500", why, 500, 5000)

    usual, large = (write_manifest(folder / f"takes{takes}", takes, 20, 25_600) for takes in (3, 30))
    for recipe in ("default", "pca-dbrb") if quick else ("default", "pca-dbrb", "cda-svm"):
        for command, options in {
            "train": ("--out", folder / "out.model"),
            "evaluate": ("--hold-out", "batch"),
        }.items():
            run = partial(rotorwatch, command, "--recipe", recipe, *BEARING, *options)
            yield growth(f"`{command}` of `{recipe}` on 12 recordings of 20 s", run, usual, large)
