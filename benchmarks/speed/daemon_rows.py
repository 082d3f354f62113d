"""One simulated bench in the whole daemon, with a trained default model, history, alarms and the page."""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.support.daemon import Daemon

from .motors import MACHINE, RPM, train_model
from .rows import Row, duration

RATE_HZ, CHANNELS = 51_200, 4
WINDOW_S = 15 * 60 / RPM


@contextlib.contextmanager
def running(benches: int, model: Path) -> Iterator[Daemon]:
    """A daemon that has caught up after its start. Of several benches, one in eight develops a fault."""
    text = f"rpm = {RPM}\nppr = 10\nbearing = '{MACHINE['bearing']}'\nmodel = '{model}'\n"
    for number in range(benches):
        faults = f"{{ fault = 'bearing_outer', start_s = {30 + number} }}" if number % 8 == 7 else ""
        text += (
            f"[[bench]]\nname = 'bench {number}'\n[bench.source]\nkind = 'simulator'\nrate_hz = {RATE_HZ}\n"
            f"channels = {CHANNELS}\nseed = {1000 + number}\nfaults = [{faults}]\n"
        )
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder), text, page="") as daemon:
        with contextlib.suppress(TimeoutError):  # An overloaded daemon never catches up, and the row says so.
            daemon.wait_for(lambda: not any(status["stale"] for status in daemon.control.status()), 120)
        daemon.listen(5)
        yield daemon


def _cpu_s(daemon: Daemon) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in daemon.processes())


def _one_bench(model: Path, seconds: float) -> list[Row]:
    with running(1, model) as daemon:
        cpu_s, started = _cpu_s(daemon), time.time()
        stamps = []
        while time.time() < started + seconds:
            message = daemon.subscriber.receive()
            if message["type"] == "diagnosis":
                signal_s = (message["first_sample"] + message["samples"]) / RATE_HZ
                stamps.append((message["time"] - signal_s, time.time() - signal_s))
        share = (_cpu_s(daemon) - cpu_s) / seconds
        memory_mb = sum(process.memory_info().rss for process in daemon.processes()) / 1e6
    read, heard = np.array(stamps).T
    # The promptest read marks when samples are due, so acquisition's own lateness counts as well.
    p99_s = float(np.percentile(heard - read.min(), 99))
    latency = p99_s / WINDOW_S
    return [
        Row(
            "Last sample to subscriber, p99",
            duration(p99_s),
            "the window's 300 ms",
            latency,
            "under 0.05x",
            latency < 0.05,
        ),
        Row("One bench: processor", f"{share:.1%} of a core", "one core", share, "under 0.1x", share < 0.1),
        Row(
            "One bench: memory, all processes",
            f"{memory_mb:.0f} MB",
            "500 MB",
            memory_mb / 500,
            "under 1x",
            memory_mb < 500,
        ),
    ]


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    model = train_model(folder / "daemon", RATE_HZ, CHANNELS)
    yield from _one_bench(model, 30 if quick else 120)
