"""Order spectra of the last 60 turns, which resolve lines that one window cannot."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..signals import Floats, Memory, Samples, Window
from ..transform import TABLES, TINY_POWER, means, squared

HORIZON_TURNS = 60
"""Enough to tell a defect at 3.05 orders from the third harmonic; at 1500 rpm it is 2.4 s."""

_TRACES, _SEAM = "evidence.traces", "evidence.seam"
_HALF_MAX = float(np.finfo(np.float16).max)


class OrderGrid(NamedTuple):
    """The bins of order spectra. It is hashable, so that tables of bins are worked out once for each."""

    bins_per_order: int
    top_order: int
    turns: int
    """How many turns are behind the spectra. A line is 2 / turns orders wide on each side."""

    @property
    def size(self) -> int:
        return self.top_order * self.bins_per_order + 1

    def bins(self, orders: Floats) -> NDArray[np.intp]:
        """The nearest bin to each order, within the spectrum."""
        nearest: NDArray[np.intp] = (orders * self.bins_per_order + 0.5).astype(np.intp)
        return np.minimum(nearest, self.size - 1, out=nearest)


@dataclass(frozen=True)
class OrderSpectra:
    """Spectra of the traces. Orders count turns at the window's own speed, not at the refined one.

    The rows are each channel's low orders, and then each channel's envelopes, band by band.
    """

    power: Samples
    """`(rows, bins)`: the squared amplitude of a sine at each bin."""
    floor: Samples
    """`(rows, orders)`: the power of the noise around each whole order."""
    channels: int
    grid: OrderGrid

    @property
    def low(self) -> Samples:
        """`(channels, bins)`."""
        return self.power[: self.channels]

    @property
    def envelopes(self) -> Samples:
        """`(channels * bands, bins)`."""
        return self.power[self.channels :]

    @property
    def envelope_floor(self) -> Samples:
        return self.floor[self.channels :]

    def envelope_snr_db(self, row: int, order: float) -> float:
        """The height of one envelope's spectrum over its noise."""
        line = self.envelopes.item(row, min(int(order * self.grid.bins_per_order + 0.5), self.grid.size - 1))
        return 10 * math.log10(
            line / self.envelope_floor.item(row, min(round(order), self.grid.top_order - 1)) + 1
        )

    def channel_mean(self, rows: Samples) -> Samples:
        """From `(channels * rows, bins)` to `(rows, bins)`."""
        return means(rows.reshape(self.channels, -1).T).reshape(-1, rows.shape[1])


def clear_db(noise_snr_db: float, grid: OrderGrid) -> float:
    """The SNR from which a line is clear, given what noise reaches in 15 turns.

    A true line gains 3 dB each time the turns double, whereas bursts do not, so more is asked of more turns.
    """
    return noise_snr_db + 10 * math.log10(max(1, min(grid.turns, HORIZON_TURNS) / 15))


def extend(traces: Samples, window: Window, memory: Memory, rows: list[int], channels: int) -> OrderSpectra:
    """Join the `traces` of these `rows` to the remembered ones, remember them, and take their spectra."""
    per_turn = traces.shape[2] // window.turns
    horizon = max(HORIZON_TURNS, window.turns)
    # Half precision halves what travels with each window. The newest turns are rounded too, so that a
    # trace has no step in its precision.
    joined = traces.clip(-_HALF_MAX, _HALF_MAX).astype(np.float16)
    # Traces join only if they meet, and are of the same channels at the same spacing.
    layout = [per_turn, window.turns, *(row in rows for row in range(channels))]
    if not window.after_gap and _SEAM in memory and memory[_SEAM].tolist() == [window.first_sample, *layout]:
        joined = np.concatenate((memory[_TRACES], joined), axis=2)
    points = joined.shape[2]
    memory[_TRACES] = joined[:, :, max(0, points - (horizon - window.turns) * per_turn) :].copy()
    memory[_SEAM] = np.array([window.first_sample + window.samples, *layout], np.int64)

    grid = OrderGrid(2 * horizon, per_turn // 2, points // per_turn)
    power = squared(fft.rfft(_tapered(joined, grid.bins_per_order * per_turn), overwrite_x=True))
    power += TINY_POWER
    # The geometric mean ignores lines. For noise it lies below the mean by Euler's constant.
    stretches = means(np.log(power[:, :-1:2]).reshape(-1, horizon))
    floor = np.exp(stretches.reshape(len(power), -1).dot(_around_orders(grid.top_order)) + np.euler_gamma)
    return OrderSpectra(power, floor, len(joined), grid)


def _tapered(traces: NDArray[np.float16], length: int) -> Samples:
    """The rows of `OrderSpectra` in angle, padded to `length`."""
    channels, rows, points = traces.shape
    singles, (hann, tukey) = traces.astype(np.float32), _tapers(points)
    padded = np.zeros((channels * rows, length), np.float32)
    np.multiply(singles[:, 0], hann, out=padded[:channels, :points])
    np.multiply(singles[:, 1:], tukey, out=padded[channels:].reshape(channels, -1, length)[:, :, :points])
    return padded


@lru_cache(maxsize=TABLES)
def _tapers(points: int) -> tuple[Samples, Samples]:
    """Hann for the low orders, whose lines differ widely; for the envelopes, Tukey, which loses less."""
    inward = 0.5 - np.abs((np.arange(points) + 0.5) / points - 0.5)
    hann, tukey = np.sin(np.pi * inward) ** 2, np.sin(2 * np.pi * np.minimum(inward, 0.25)) ** 2
    return (2 * hann / hann.sum()).astype(np.float32), (2 * tukey / tukey.sum()).astype(np.float32)


@lru_cache(maxsize=8)
def _around_orders(orders: int) -> Samples:
    """The matrix that averages the stretches below and above each whole order."""
    mix = (np.eye(orders) + np.eye(orders, k=1)) / 2
    mix[0, 0] = 1
    return mix.astype(np.float32)
