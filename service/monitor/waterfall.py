"""Order spectra through a long run: when one is taken, how it is stored, and how the old are thinned."""

import sqlite3
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgpack
import numpy as np

from ...processing.signals import Floats, Stream, Window
from ...processing.spectra import order_spectrum
from ..messages import Diagnosis, Severity

ORDER_STEP = 0.1
ORDERS: Floats = np.arange(1, 401, dtype=np.float64) * ORDER_STEP
_FLOOR, _STEPS_A_DECADE = 1e-6, 32
"""An amplitude is one byte, in steps of 0.625 dB from this floor."""
WHOLE = 128
"""How many of a run's latest spectra all stay. Of twice as many, every second one does, and so on."""
_MAX_CREDIT, _EARNING_S = 40, 15.0
_MAX_WAITING = 1000


@dataclass(frozen=True)
class Waterfall:
    """Peak amplitudes in each channel's unit; each is the highest within its step of orders."""

    time: Floats
    speed_rpm: Floats
    channels: list[str]
    orders: Floats
    amplitude: Floats
    envelope: Floats
    """Both are `(rows, channels, orders)`."""


class Sampler:
    """Takes one every 2 s at first and every 30 s later, and a few more as speed or severity changes."""

    def __init__(self) -> None:
        self._age_s, self._since_s, self._credit = 0.0, np.inf, float(_MAX_CREDIT)
        self._speed_rpm = 0.0
        self._severity: Severity | None = None
        self.due = True
        """Whether the next window should be measured."""

    def hear(self, diagnosis: Diagnosis, *, measured: bool) -> None:
        duration_s = diagnosis["samples"] / diagnosis["rate_hz"]
        self._age_s, self._since_s = self._age_s + duration_s, self._since_s + duration_s
        self._credit = min(self._credit + duration_s / _EARNING_S - measured, _MAX_CREDIT)
        if measured:
            self._since_s, self._speed_rpm, self._severity = 0, diagnosis["speed_rpm"], diagnosis["severity"]
        moved = abs(diagnosis["speed_rpm"] - self._speed_rpm) > 0.02 * self._speed_rpm
        hasty = (moved or diagnosis["severity"] != self._severity) and self._credit >= 1
        self.due = self._since_s >= (1 if hasty else min(max(self._age_s / 8, 2), 30))


def _rows(stream: Stream) -> list[int]:
    return [row for row, each in enumerate(stream.channels) if each.quantity in ("vibration", "current")]


def has_orders(window: Window, stream: Stream, diagnosis: Diagnosis) -> bool:
    """Not if the shaft is still, or its angle unknown."""
    return diagnosis["state"] != "stopped" and bool(window.edges.size and _rows(stream))


def measure(window: Window, stream: Stream, diagnosis: Diagnosis) -> bytes:
    """The window's two order spectra, packed. Empty unless it `has_orders`."""
    if not has_orders(window, stream, diagnosis):
        return b""
    rows = _rows(stream)
    window, levels = replace(window, signal=window.signal[rows]), []
    refined = diagnosis["speed_rpm"] / window.speed_rpm  # The orders are of the diagnosis's speed.
    for of_envelope in (False, True):
        curve = order_spectrum(window, (ORDERS[-1] + ORDER_STEP / 2) * refined, of_envelope=of_envelope)
        starts = np.minimum(np.searchsorted(curve.x / refined, ORDERS - ORDER_STEP / 2), len(curve.x) - 1)
        peaks = np.fmax(np.fmax.reduceat(curve.y, starts, axis=1), _FLOOR)
        levels.append(np.log10(peaks / _FLOOR) * _STEPS_A_DECADE)
    data = np.minimum(np.rint(levels), 255).astype(np.uint8).tobytes()
    packed: bytes = msgpack.packb([[stream.channels[row].name for row in rows], data])
    return packed


def assemble(rows: Sequence[tuple[float, float, bytes]]) -> Waterfall | None:
    """From each spectrum's time, speed and `measure`. Any of other channels than the last's is left out."""
    if not rows:
        return None
    unpacked: list[tuple[Any, ...]] = [
        (time, speed_rpm, *msgpack.unpackb(data)) for time, speed_rpm, data in rows
    ]
    channels = unpacked[-1][2]
    times, speeds, _, data = zip(*(row for row in unpacked if row[2] == channels), strict=True)
    levels = np.frombuffer(b"".join(data), np.uint8).reshape(len(times), 2, len(channels), len(ORDERS))
    peaks = _FLOOR * 10 ** (levels / _STEPS_A_DECADE)
    return Waterfall(np.array(times), np.array(speeds), channels, ORDERS, peaks[:, 0], peaks[:, 1])


def select_waterfall(
    connection: sqlite3.Connection, bench: str, start: float, end: float, rows: int
) -> Waterfall | None:
    """At most `rows` spectra, spread over the span as evenly as those that are left allow."""
    found = connection.execute(
        "SELECT id, time FROM spectra WHERE bench = ? AND time >= ? AND time < ? ORDER BY time",
        (bench, start, end),
    ).fetchall()
    if len(found) > rows:
        times = np.array([time for _, time in found])
        chosen = np.searchsorted(times, np.linspace(times[-1], times[0], rows))
        found = [found[index] for index in np.unique(chosen)]
    query = "SELECT time, speed_rpm, data FROM spectra WHERE id = ?"
    return assemble([connection.execute(query, (number,)).fetchone() for number, _ in found])


class WaterfallWriter:
    """Each spectrum that is added takes the place of at most one, so a year's run keeps about 1000."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, int, float, float, bytes]] = deque(maxlen=_MAX_WAITING)

    def add(self, diagnosis: Diagnosis, motor: int, now: float, spectrum: bytes) -> None:
        self._waiting.append((diagnosis["bench"], motor, now, diagnosis["speed_rpm"], spectrum))

    def write(self, connection: sqlite3.Connection) -> None:
        """Write within the caller's transaction. Call `written` once that is committed."""
        for bench, motor, *rest in self._waiting:
            (number,) = connection.execute(
                "SELECT coalesce(max(number) + 1, 0) FROM spectra WHERE bench = ? AND motor = ?",
                (bench, motor),
            ).fetchone()
            connection.execute(
                "INSERT INTO spectra VALUES (NULL, ?, ?, ?, ?, ?, ?)", (bench, motor, number, *rest)
            )
            # A spectrum lasts for `WHOLE` times the largest power of two that divides its number.
            if (expired := number - WHOLE * (number & -number)) > 0:
                connection.execute(
                    "DELETE FROM spectra WHERE bench = ? AND motor = ? AND number = ?",
                    (bench, motor, expired),
                )

    def written(self) -> None:
        self._waiting.clear()
