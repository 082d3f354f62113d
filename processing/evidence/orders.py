"""The levels of the shaft's orders and of frequency bands."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...configs.recipes import Setup
from ..signals import MAINS_HZ, MM_S2_PER_G, Floats, Samples
from ..transform import TABLES, decibels
from .analysis import Analysis
from .declaration import Feature, Measured, Sign, Watch, spaced
from .orderspectra import OrderGrid
from .traces import band_names

QUANTITY = "vibration"

ORDERS = (0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8)
HALF_WIDTH = 2 / 15
"""In orders: a line's main lobe after 15 turns. A fixed width keeps noise's level as the history grows."""
OCTAVES = 6

_ORDERS = np.array(ORDERS)
_OTHERS = np.flatnonzero(_ORDERS != 1)
_HANN_BANDWIDTH = 1.5
"""In bins of an unpadded transform."""
_OVERALL = Watch(6, falls=True, danger_db=8, is_rms=True)
_BAND, _FIRST = Watch(6, falls=True, danger_db=20), Watch(5, danger_db=20)
"""Danger is 2.5 times the overall level, or ten times that of a band or of 1x, which it may hide."""
_OTHER = Watch(10, db_per_decade=120)
"""The other orders are weak, and sweep through resonances and the supply's lines."""


def _order_sign(order: int) -> Sign:
    name = f"shaft_{order}x"
    clauses = f"{order}x at {{{name}_hz:.1f}} Hz", f"{{{name}_mm_s:.1f}} mm/s"
    unchecked = "absolute levels, as the signal's unit is not known"
    return Sign(name, clauses, unchecked, sensor=f"{name}_sensor")


def declare(setup: Setup) -> Iterator[Feature]:
    signs: dict[float, Sign] = {order: _order_sign(order) for order in (1, 2)}
    for order, sign in signs.items():
        yield Feature(f"{sign.name}_mm_s", "mm/s", f"{order}x in the strongest channel", sign=sign)
        yield Feature(f"{sign.name}_hz", "Hz", f"frequency of {order}x", sign=sign)
        yield Feature(f"{sign.name}_off_mains_hz", "Hz", f"distance of {order}x from mains hum", sign=sign)
        yield Feature(sign.sensor, "", f"channel of the strongest {order}x")
    yield Feature("shaft_2x_over_1x_db", "dB", "2x over 1x", sign=signs[2])
    yield Feature("harmonic_mm_s", "mm/s", "highest shaft harmonic or half order")
    yield Feature("turns", "", "turns of history")
    bands = {"overall": "overall level"}
    bands |= {band: f"level at {spaced(band)}" for band in band_names(_octave_edges_hz(setup.rate_hz))}
    for channel in setup.vibration:
        for band, phrase in bands.items():
            watch = _OVERALL if band == "overall" else _BAND
            yield Feature(f"{channel}/level.{band}", "dB", phrase, "level", channel, watch=watch)
    for channel in setup.vibration:
        for order in ORDERS:
            yield Feature(
                *(f"{channel}/order.{order:g}x", "dB", f"{order:g}x", "order", channel, signs.get(order)),
                family="physics" if order in (1, 2, 3, 4) else None,
                watch=_FIRST if order == 1 else _OTHER,
            )


def measure(analysis: Analysis) -> Measured:
    """Bands are mean square acceleration, and orders mean square velocity in mm/s."""
    spectrum, spectra, shaft_hz = analysis.spectrum, analysis.spectra, analysis.shaft_hz
    bands = np.add.reduceat(spectrum.power, _octave_starts(analysis.window.rate_hz, spectrum.bin_hz), axis=1)
    bins, gains = _order_bins(spectra.grid, analysis.speed.ratio)
    lobes = spectra.low.take(bins, axis=1)
    orders_db = decibels(lobes.sum(axis=2) * (gains / shaft_hz**2))
    mm_s = 10 ** (orders_db / 20) * analysis.to_g[:, None]
    first, second = ORDERS.index(1), ORDERS.index(2)
    measured: dict[str, ArrayLike] = {
        "level": analysis.by_channel(decibels(np.concatenate((bands.sum(axis=1, keepdims=True), bands), 1))),
        "order": analysis.by_channel(orders_db),
        "shaft_2x_over_1x_db": orders_db[:, second].max() - orders_db[:, first].max(),
        "harmonic_mm_s": np.fmax.reduce(mm_s.take(_OTHERS, axis=1), axis=None),
        "turns": spectra.grid.turns,
    }
    line_hz = analysis.setup.motor.line_hz
    mains = (line_hz,) if line_hz in MAINS_HZ else MAINS_HZ
    bin_hz = analysis.window.speed_rpm / 60 / spectra.grid.bins_per_order
    for name, place in (("shaft_1x", first), ("shaft_2x", second)):
        row = int(orders_db[:, place].argmax())
        hertz = _centroid(lobes[row, place], bins[place]) * bin_hz
        measured[f"{name}_mm_s"], measured[f"{name}_sensor"] = mm_s[row, place], analysis.rows[row]
        measured[f"{name}_hz"] = hertz
        measured[f"{name}_off_mains_hz"] = min(abs(hertz - mains_hz) for mains_hz in mains)
    return measured


def velocity_gain(hertz: Floats) -> Floats:
    """From a sine's squared amplitude in g to its mean square velocity in mm/s."""
    return (MM_S2_PER_G / (2 * np.pi * hertz)) ** 2 / 2


def _centroid(power: Samples, bins: NDArray[np.intp]) -> float:
    return float(power.dot(bins) / power.sum())


@lru_cache(maxsize=TABLES)
def _order_bins(grid: OrderGrid, ratio: float) -> tuple[NDArray[np.intp], Floats]:
    """The bins around each order, `(orders, bins)`, and each order's gain for a shaft at 1 Hz."""
    reach = int(HALF_WIDTH * grid.bins_per_order)
    bins = grid.bins(_ORDERS * ratio)[:, None] + np.arange(-reach, reach + 1)
    return bins, velocity_gain(_ORDERS) * (grid.turns / grid.bins_per_order / _HANN_BANDWIDTH)


def _octave_edges_hz(rate_hz: float) -> Floats:
    """The edges of `OCTAVES` bands that end at half the rate. The first reaches down to 0."""
    return np.append(0, rate_hz / 2 ** np.arange(OCTAVES, 0, -1))


@lru_cache(maxsize=TABLES)
def _octave_starts(rate_hz: float, bin_hz: float) -> NDArray[np.intp]:
    # The first two bins hold a sensor's drift.
    starts: NDArray[np.intp] = np.maximum(_octave_edges_hz(rate_hz)[:-1] / bin_hz, 2).astype(np.intp)
    return starts
