"""Searches the envelope spectra for a bearing's defect lines, with a sliding comb of harmonics."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...configs.machine import Bearing
from ..signals import Floats, Samples
from ..transform import TABLES, TINY_POWER
from .analysis import HEADROOM
from .orderspectra import OrderGrid, OrderSpectra

DEFECTS = ("outer", "inner", "ball")
HARMONICS = 3
SLIP_STEP = 0.001
SPEED_DOUBT = 0.002
"""How far off the refined speed may be, as a share."""
LOBE_BINS = 0.8
"""A line's power falls by a factor of e this far from its centre, in bins of an unpadded transform."""
RESOLVED_BINS = 2


@dataclass(frozen=True)
class DefectLines:
    """What the envelopes show of each of `DEFECTS`. Levels are weighted means over the harmonics, in dB."""

    depth: Floats
    """`(channels * bands, defects)`: the lines' amplitude over the envelope's mean."""
    snr: Floats
    """`(channels * bands, defects)`: how far they stand over the noise and the shaft's harmonics."""
    _power: Samples
    _combs: "_Combs"
    _slips: NDArray[np.intp]

    def order(self, row: int, defect: int) -> float:
        return float(self._combs.orders.item(defect, self._slips.item(row, defect), 0))

    def sidebands_db(self, row: int, defect: int) -> float:
        """The weighted mean of each harmonic's two sidebands over its line."""
        power, combs, slip = self._power[row], self._combs, self._slips.item(row, defect)
        teeth = zip(
            power.take(combs.side_bins[defect, slip]).tolist(), combs.weights[defect].tolist(), strict=True
        )
        return 10 * sum(
            weight * math.log10((below + above) / (2 * line) + TINY_POWER)
            for (below, line, above), weight in teeth
        )


@dataclass(frozen=True)
class _Combs:
    """Each defect's harmonics, as a comb that slides over the envelope spectra.

    Arrays are `(defects, slips, harmonics)` unless they say otherwise.
    """

    orders: Floats
    weights: Samples
    """`(defects, harmonics)`."""
    bins: NDArray[np.intp]
    side_bins: NDArray[np.intp]
    """With a last axis for the lower sideband, the line and the upper sideband."""
    nearest: NDArray[np.intp]
    """The nearest harmonic of the shaft."""
    shaft_bins: NDArray[np.intp]
    """`(2, heights)`: the geometric mean of each pair of bins is the height of a shaft harmonic."""
    leaking: NDArray[np.intp]
    """Which of those heights leaks onto a tooth."""
    lobe: Samples
    """The share of it that does."""


def defect_lines(spectra: OrderSpectra, bearing: Bearing, ratio: float, slice_orders: float) -> DefectLines:
    """Search for each defect's lines, within the bearing's tolerance of their orders.

    `ratio` is the true speed over the window's; `slice_orders` is the width that was demodulated.
    """
    combs, power = _combs(bearing, spectra.grid, ratio), spectra.envelopes
    lines = power.take(combs.bins, axis=1)
    amplitudes = np.sqrt(power.take(combs.shaft_bins, axis=1))
    rest = (amplitudes[:, 0] * amplitudes[:, 1]).take(combs.leaking, axis=1) * combs.lobe
    rest += spectra.envelope_floor.take(combs.nearest, axis=1)
    snrs = 10 * (np.log10(lines / rest + 1) @ combs.weights[:, :, None])[..., 0]
    slips = snrs.argmax(axis=2)
    chosen = np.arange(0, snrs.size, snrs.shape[2]).reshape(slips.shape) + slips
    found = lines.reshape(-1, HARMONICS).take(chosen, axis=0)
    # Only part of a slice has a partner at the line's distance, so fast modulation reads too shallow.
    overlap = np.maximum(1 - combs.orders[:, combs.orders.shape[1] // 2] / slice_orders, 0.5)
    depth = 20 * np.log10(np.vecdot(np.sqrt(found), combs.weights / overlap))
    return DefectLines(depth, snrs.take(chosen), power, combs, slips)


@lru_cache(maxsize=TABLES)
def _combs(bearing: Bearing, grid: OrderGrid, ratio: float) -> _Combs:
    reach = round(bearing.tolerance / SLIP_STEP)
    steps = np.arange(-reach, reach + 1)
    nominal, harmonics = np.array(bearing.defect_orders), np.arange(1, HARMONICS + 1)
    lines = nominal[:, None] * harmonics
    # Harmonics that the spectra cannot hold, with their sidebands and at the highest speed, are left out.
    weights = (HEADROOM * (lines + 1) < grid.top_order) / np.sqrt(harmonics)
    orders = np.where(weights > 0, lines, lines[:, :1])[:, None, :] * (1 + SLIP_STEP * steps)[:, None]
    # The load zone modulates a race's impacts once a turn, and a ball's once a turn of the cage.
    sides = bearing.shaft_ratio * np.array([1, 1, bearing.ftf])[:, None, None, None] * np.array([-1, 0, 1])

    wholes = np.rint(orders).astype(np.intp)
    nearest = wholes.clip(1, grid.top_order - 2)
    apart = np.maximum(np.abs(orders - wholes) - SPEED_DOUBT * wholes, 0).astype(np.float32)
    # Where a defect's lines would merge with a harmonic, the harmonic's two neighbours tell its height.
    merged = np.abs(nominal - np.rint(nominal))[:, None, None] * grid.turns < RESOLVED_BINS
    own = grid.bins(np.maximum(np.arange(grid.top_order), 1) * ratio)
    return _Combs(
        orders=orders,
        weights=(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32),
        bins=grid.bins(orders * ratio),
        side_bins=grid.bins(np.abs(orders[..., None] + sides) * ratio),
        nearest=nearest,
        shaft_bins=np.concatenate(((own, own), (own[:-2], own[2:])), axis=1),
        leaking=nearest + merged * (len(own) - 1),
        lobe=np.exp(-np.minimum((apart * (grid.turns / LOBE_BINS)) ** 2, 30)),
    )
