"""Spectra for people to look at. Diagnosis measures its own evidence and does not use these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import fft
from numpy.typing import NDArray

from ..configs.machine import Bearing
from .angle import fast_length, to_angle
from .signals import Floats, Samples, Window

ENVELOPE_BAND = (0.08, 0.4)
"""As fractions of the sample rate: above the shaft's harmonics, and under the anti-alias filter's edge."""
_HARMONICS = 3
_LARGEST = 1e25


@dataclass(frozen=True)
class Curve:
    """One line for each channel."""

    x: Floats
    """`(points,)`"""
    y: Floats
    """`(channels, points)`"""

    def up_to(self, x: float) -> "Curve":
        count = int(np.searchsorted(self.x, x, side="right"))
        return Curve(self.x[:count], self.y[:, :count])

    def thinned(self, points: int) -> "Curve":
        """At most `points` points, each the highest of its neighbours, so that no peak is lost."""
        starts = _run_starts(len(self.x), points)
        ends = np.append(starts[1:], len(self.x)) - 1
        return Curve((self.x[starts] + self.x[ends]) / 2, np.fmax.reduceat(self.y, starts, axis=1))


@dataclass(frozen=True)
class DefectLine:
    """Where a fault shows in a spectrum."""

    name: str
    harmonic: int
    order: float
    """In multiples of shaft speed."""


def waveform(signal: NDArray[Any], rate_hz: float, points: int = 4000) -> Curve:
    """`signal` against seconds. A longer one than `points` becomes the lows and highs of its stretches."""
    if signal.shape[1] <= points:
        return Curve(np.arange(signal.shape[1]) / rate_hz, signal.astype(np.float64))
    starts = _run_starts(signal.shape[1], points // 2)
    extremes = np.stack([np.fmin.reduceat(signal, starts, 1), np.fmax.reduceat(signal, starts, 1)], axis=2)
    return Curve(np.repeat(starts / rate_hz, 2), extremes.reshape(len(signal), -1).astype(np.float64))


def spectrum(signal: NDArray[Any], rate_hz: float, segment: int | None = None) -> Curve:
    """Peak amplitude against hertz, in the signal's unit, without its mean. Samples that are NaN count as 0.

    Welch's method: the mean power of Hann-windowed stretches of `segment` samples that overlap by half.
    """
    segment = min(segment or signal.shape[1], signal.shape[1])
    taper = np.hanning(segment + 1)[:-1] if segment > 1 else np.ones(1)
    starts = range(0, signal.shape[1] - segment + 1, max(1, segment // 2))
    power = np.zeros((len(signal), segment // 2 + 1))
    for start in starts:
        power += np.abs(fft.rfft(_centred(signal[:, start : start + segment]) * taper)) ** 2
    hertz = np.arange(power.shape[1], dtype=np.float64) * (rate_hz / segment)
    return Curve(hertz, np.sqrt(power / len(starts)) * 2 / taper.sum())


def envelope(signal: NDArray[Any]) -> Samples:
    """The magnitude of the analytic signal within `ENVELOPE_BAND`, shaped like `signal`."""
    size = fast_length(signal.shape[1])
    low, high = math.ceil(ENVELOPE_BAND[0] * size), math.floor(ENVELOPE_BAND[1] * size)
    # Moving the band down to 0 Hz turns the analytic signal's phase, and leaves its magnitude.
    band = fft.rfft(_centred(signal), size, norm="forward")[:, low : high + 1]
    magnitude: Samples = np.abs(fft.ifft(band * (2 * size), size)[:, : signal.shape[1]])
    return magnitude


def envelope_spectrum(signal: NDArray[Any], rate_hz: float, segment: int | None = None) -> Curve:
    """The `spectrum` of the `envelope`, in which a bearing's impacts show at their repetition rate."""
    return spectrum(envelope(signal), rate_hz, segment)


def order_spectrum(window: Window, max_order: float = 40, *, of_envelope: bool = False) -> Curve:
    """Peak amplitude against multiples of shaft speed. The window must have `edges`."""
    signal = envelope(window.signal) if of_envelope else _centred(window.signal)
    samples_per_turn = fast_length(int(4 * max_order))
    by_angle = to_angle(signal, window.edges, window.turns, samples_per_turn)
    return spectrum(by_angle, samples_per_turn).up_to(max_order)


def defect_lines(bearings: Sequence[Bearing]) -> list[DefectLine]:
    """The shaft's harmonics and, for each bearing, its defects'."""
    orders = {"shaft": 1.0}
    for bearing in bearings:
        defects = {
            "BPFO": bearing.bpfo,
            "BPFI": bearing.bpfi,
            "2xBSF": bearing.ball_defect,
            "FTF": bearing.ftf,
        }
        orders |= {
            f"{bearing.name} {name}".strip(): order * bearing.shaft_ratio for name, order in defects.items()
        }
    return [
        DefectLine(name, harmonic, harmonic * order)
        for name, order in orders.items()
        for harmonic in range(1, 2 if name.endswith("FTF") else _HARMONICS + 1)
    ]


def _centred(signal: NDArray[Any]) -> Samples:
    """Less its mean, with 0 for what is not finite or is beyond any sensor."""
    known = np.abs(signal) < _LARGEST
    values = np.where(known, signal, 0).astype(np.float32, copy=False)
    values -= values.sum(axis=1, keepdims=True) / np.maximum(np.count_nonzero(known, axis=1), 1)[:, None]
    values *= known
    return values


def _run_starts(length: int, runs: int) -> NDArray[np.intp]:
    return np.arange(0, length, -(-length // runs), dtype=np.intp)
