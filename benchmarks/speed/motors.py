"""Simulated recordings and models for the speed table."""

from pathlib import Path

import soundfile

from rotorwatch.acquisition.simulator.motor import Simulator
from tests.support.simulated import simulated_bench

from .release import OURS, Tree

RPM = 3000
MACHINE = {"rpm": RPM, "bearing": "6205"}
LABELS = ("healthy", "bearing_inner", "bearing_outer", "unbalance")


rotorwatch = OURS.rotorwatch


def write_recording(
    path: Path, seconds: int, label: str, rate_hz: int, channels: int = 1, seed: int = 0
) -> Path:
    bench = simulated_bench(label, bench=MACHINE, rate_hz=rate_hz, channels=channels, seed=seed, tach=False)
    simulator = Simulator(bench)
    with soundfile.SoundFile(path, "w", rate_hz, channels, "FLOAT") as file:
        for second in range(seconds):
            file.write(simulator.block(second * rate_hz, rate_hz).signal.T)
    return path


def write_manifest(
    folder: Path, takes: int, seconds: int, rate_hz: int, channels: int = 1, first_seed: int = 0
) -> Path:
    """`takes` recordings of each label, in three batches."""
    folder.mkdir()
    rows = ["path,label,batch,speed_rpm,scale"]
    for take in range(takes):
        for label in LABELS:
            path = write_recording(
                folder / f"{label}{take}.wav", seconds, label, rate_hz, channels, first_seed + len(rows)
            )
            rows.append(f"{path.name},{label},{take % 3},{RPM},1")
    (folder / "recordings.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "recordings.csv"


def train_model(folder: Path, rate_hz: int, channels: int = 1, tree: Tree = OURS) -> Path:
    """The default recipe with all three levels of knowledge, which is its slowest form."""
    manifest = write_manifest(folder, 3, 8, rate_hz, channels)
    tree.rotorwatch("train", manifest, "--out", folder / "motor.model", "--bearing", MACHINE["bearing"])
    return folder / "motor.model"
