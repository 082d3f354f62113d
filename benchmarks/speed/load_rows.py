"""How many channels the daemon holds in real time, beside the last release.

The sources replay simulated files, and so cost next to nothing. History, alarms, captures and the page are
on. One bench in eight develops a fault.
"""

import contextlib
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support.daemon import Daemon
from tests.support.simulated import simulate

from .daemon_rows import RATE_HZ, WINDOW_S
from .motors import MACHINE, train_model
from .release import OURS, Tree, export_release
from .rows import Row

TARGET_CHANNELS = 512
FILE_S, TRIAL_S = 30, 30
TRIAL_CHANNELS = 128
FULL_SHARE = 0.95
"""The long run fills this share of the two cores, by the trial's cost."""
KEEPING_UP_S = 1.0
FAULT = "bearing_outer"


@dataclass(frozen=True)
class Rig:
    """What each bench of a run has."""

    tree: Tree
    channels: int
    model: Path
    healthy: Path
    faulty: Path

    def bench_file(self, benches: int, seconds: float) -> str:
        text = f"rate_hz = {RATE_HZ}\nppr = 10\nscale = 1\ntach = {self.channels}\n"
        text += f"bearing = '{MACHINE['bearing']}'\nmodel = '{self.model}'\n"
        for number in range(benches):
            later = self.faulty if number % 8 == 7 else self.healthy
            files = [self.healthy, *[later] * math.ceil(seconds / FILE_S + 10)]
            listed = ", ".join(f"'{path}'" for path in files)
            text += f"[[bench]]\nname = '{number}'\n[bench.source]\nkind = 'replay'\nfiles = [{listed}]\n"
        return text


@dataclass(frozen=True)
class Run:
    channels: int
    late_s: float
    """How far the slowest bench is behind real time at the end."""
    dropped: int
    alarms_are_right: bool
    cpu_s: Counter[str]
    """For each kind of process, and each second of one channel's signal."""

    @property
    def held(self) -> bool:
        return self.late_s < KEEPING_UP_S and not self.dropped and self.alarms_are_right

    @property
    def two_cores_channels(self) -> float:
        return 2 / self.cpu_s.total()

    def __str__(self) -> str:
        alarms = "right" if self.alarms_are_right else "WRONG"
        cores = self.channels * self.cpu_s.total()
        return (
            f"{self.channels} channels on {cores:.2f} cores, {self.dropped} dropped, "
            f"{self.late_s:.1f} s behind, alarms {alarms}"
        )


def _cpu_s(daemon: Daemon) -> Counter[str]:
    spent: Counter[str] = Counter()
    for name, process in daemon.named_processes().items():
        kind = name.split()[0]
        spent[kind if kind in ("worker", "acquisition", "hub") else "others"] += sum(process.cpu_times()[:2])
    return spent


def _has_caught_up(daemon: Daemon) -> bool:
    return all(not each["stale"] and each["queued"] < 3 for each in daemon.control.status())


def _run(rig: Rig, channels: int, seconds: float) -> Run:
    benches = channels // rig.channels
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), rig.bench_file(benches, seconds), page="")
        daemon.popen["env"] = rig.tree.environment
        with daemon:
            with contextlib.suppress(TimeoutError):  # An overloaded one never does, and the row says so.
                daemon.wait_for(lambda: daemon.listen(1) or _has_caught_up(daemon), 180)
            daemon.listen(FILE_S + 10)  # Until the faults have begun, and their captures are written.
            first, cpu_s = daemon.control.status(), _cpu_s(daemon)
            for _ in range(round(seconds)):
                daemon.listen(1)
                daemon.messages.clear()
            last, cpu_s = daemon.control.status(), _cpu_s(daemon) - cpu_s
    windows = [after["diagnosed"] - before["diagnosed"] for before, after in zip(first, last, strict=True)]
    # Each file ends in a part of a window.
    read_s = min(windows) * WINDOW_S * FILE_S / (FILE_S - WINDOW_S)
    queued_s = WINDOW_S * max(each["queued"] for each in last)
    signal_s = sum(windows) * WINDOW_S * rig.channels
    in_alarm = {each["bench"] for each in last if each["alarms"]}
    named = {each["bench"] for each in last if any(alarm["name"].endswith(FAULT) for alarm in each["alarms"])}
    return Run(
        channels=benches * rig.channels,
        late_s=max(queued_s, last[0]["time"] - first[0]["time"] - read_s),
        dropped=sum(each["dropped"] for each in last),
        alarms_are_right=in_alarm == named == {str(number) for number in range(7, benches, 8)},
        cpu_s=Counter({kind: spent / signal_s for kind, spent in cpu_s.items()}),
    )


def _rigs(folder: Path, channels: int, *trees: Tree) -> list[Rig]:
    healthy, faulty = folder / f"healthy{channels}.npy", folder / f"faulty{channels}.npy"
    for path, label in ((healthy, "healthy"), (faulty, FAULT)):
        bench = MACHINE | {"ppr": 10}
        block = simulate(FILE_S, label, bench=bench, rate_hz=RATE_HZ, channels=channels, seed=99)[1]
        np.save(path, np.ascontiguousarray(block.frames().T))
    models = (train_model(folder / f"{tree.name}-{channels}", RATE_HZ, channels, tree) for tree in trees)
    return [Rig(tree, channels, model, healthy, faulty) for tree, model in zip(trees, models, strict=True)]


def _costs(run: Run, channels: int) -> str:
    return ", ".join(f"{kind} {1e3 * WINDOW_S * channels * s:.1f}" for kind, s in run.cpu_s.most_common())


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    release, seconds = export_release(folder), 30 if quick else 600
    for channels in (4, 16):
        rig, old_rig = _rigs(folder, channels, OURS, release)
        ours, old = (_run(each, TRIAL_CHANNELS, TRIAL_S) for each in (rig, old_rig))
        ratio = ours.two_cores_channels / old.two_cores_channels
        work = f"Benches of {channels} channels"
        yield Row(
            f"{work}: ms of processor a window",
            _costs(ours, channels),
            f"{release.name}: {_costs(old, channels)}",
            ratio,
        )
        most = min(TARGET_CHANNELS, int(FULL_SHARE * ours.two_cores_channels))
        run = _run(rig, most, seconds)
        yield Row(
            f"{work}, in real time for {seconds} s",
            str(run),
            f"{release.name}: two cores would hold {FULL_SHARE * old.two_cores_channels:.0f}",
            run.channels / TARGET_CHANNELS,
            f"{TARGET_CHANNELS} channels",
            run.held and run.channels >= TARGET_CHANNELS,
        )
