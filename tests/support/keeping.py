"""Feeding a `Keeper` as the daemon does."""

import contextlib

import numpy as np

from rotorwatch.configs.channels import accelerometers
from rotorwatch.configs.load import build_settings
from rotorwatch.processing.signals import Stream, Window
from rotorwatch.service.monitor.keeper import Keeper

from .daemon import wait_for
from .diagnoses import RATE_HZ, diagnosis

STREAM = Stream(RATE_HZ, accelerometers("x"))
EPOCH = 1_800_000_000.0


def keeping(folder, benches=("bench",), alarms=None, **storage):
    """A keeper that a `with` block closes."""
    table = {"bench": [{"name": name} for name in benches], "alarms": alarms or {}}
    return contextlib.closing(Keeper(build_settings(table | {"storage": {"folder": folder, **storage}})))


def feed(keeper, sequences, label="healthy", *, channels=1, **changes):
    """Accept half-second windows whose samples all equal their sequence, and return the alarms."""
    alarms = []
    for sequence in sequences:
        fields = {"sequence": sequence, "first_sample": 500 * sequence, "time": EPOCH + sequence / 2}
        signal = np.full((channels, 500), sequence, np.float32)
        window = Window(500 * sequence, signal, RATE_HZ, 15, 1800.0, "stated", np.array([0.0, 500.0]))
        message = diagnosis(label, **fields | changes)
        alarms += keeper.accept(message, window, b"", STREAM, {"next": sequence + 1})
    return alarms


def tick_until(keeper, *, active):
    """Commit and tick until the storage alarm changes as given, and return that change."""

    def changes():
        keeper.commit()
        return [a for a in keeper.tick(EPOCH) if (a["name"], a["active"]) == ("storage", active)]

    return wait_for(changes)[0]


def folder_bytes(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
