"""A window's envelopes and low orders against shaft angle: slow signals that join from window to window."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..signals import Floats, Samples, Window
from ..transform import MAX_BANDWIDTH_HZ, TINY_POWER, Spectrum, means, squared

BAND_EDGES = (0.0, 0.125, 0.35, 0.65, 1.0)
"""The bands that are demodulated, as shares of the bandwidth."""
BANDS = len(BAND_EDGES) - 1
FIRST_ORDER = 10
"""The shaft's own harmonics, below this, would beat with each other in an envelope."""
SLICE_SHARE = 5 / 6
"""A slice's width in orders, as a share of the traces' samples a turn."""
SEAM_POINTS = 10
"""How many points at each end of a window's envelopes are left at the mean."""


@dataclass(frozen=True)
class _Sampler:
    """Linear interpolation along the last axis of periodic signals."""

    below: NDArray[np.intp]
    above: NDArray[np.intp]
    fractions: Samples

    @classmethod
    def at(cls, positions: Floats) -> Self:
        below = positions.astype(np.intp)
        return cls(below, below + 1, (positions - below).astype(np.float32))

    def sample(self, periodic: Samples) -> Samples:
        left = periodic.take(self.below, axis=-1, mode="wrap")
        values: Samples = periodic.take(self.above, axis=-1, mode="wrap")
        values -= left
        values *= self.fractions
        values += left
        return values


def band_edges_hz(rate_hz: float) -> Floats:
    edges: Floats = np.array(BAND_EDGES) * min(rate_hz / 2, MAX_BANDWIDTH_HZ)
    return edges


def band_names(edges_hz: Floats) -> list[str]:
    return [f"{low:.0f}-{high:.0f}Hz" for low, high in pairwise(edges_hz)]


def slice_orders(window: Window, per_turn: int) -> float:
    """The width of the slices that are demodulated. No faster modulation than this can show."""
    top_order = min(window.rate_hz / 2, MAX_BANDWIDTH_HZ) * 60 / window.speed_rpm
    return max(0.0, min(SLICE_SHARE * per_turn, top_order - FIRST_ORDER))


def take_traces(window: Window, spectrum: Spectrum, per_turn: int) -> Samples:
    """`(channels, 1 + BANDS, turns * per_turn)`: the low orders in g, then each denoised band's envelope.

    An envelope is the band's power against angle, over its mean, less 1. So it has no gain, and a line in
    it is a depth of modulation.
    """
    points, denoised = window.turns * per_turn, spectrum.denoised
    # Both are worked out on a finer grid than is kept, because linear interpolation dulls fast lines.
    size = fft.next_fast_len(points * 3 // 2, real=True)
    if window.speed_source == "stated":
        of_low, of_envelopes = _even_samplers(window.edges.item(-1) / spectrum.length, points, size)
    else:
        of_low, of_envelopes = _samplers(window.edges / spectrum.length, points, size)
    low = fft.irfft(spectrum.plain[:, : points // 2], 2 * size, norm="forward")
    traces = np.zeros((len(low), 1 + BANDS, points), np.float32)
    traces[:, 0] = of_low.sample(low)
    bins_per_order = window.speed_rpm / 60 / spectrum.bin_hz
    width = min(int(slice_orders(window, per_turn) * bins_per_order), size, denoised.shape[1])
    if width < 2:
        return traces
    starts, mix = _slices(denoised.shape[1], round(FIRST_ORDER * bins_per_order), width)
    slices = np.zeros((len(denoised), len(starts), size), np.complex64)
    for index, start in enumerate(starts):
        slices[:, index, :width] = denoised[:, start : start + width]
    envelopes = of_envelopes.sample(mix @ squared(fft.ifft(slices, norm="forward", overwrite_x=True)))
    envelopes /= means(envelopes)[..., None] + TINY_POWER
    np.subtract(envelopes, 1, out=traces[:, 1:, SEAM_POINTS:-SEAM_POINTS])
    return traces


@lru_cache(maxsize=256)
def _slices(bins: int, first: int, width: int) -> tuple[list[int], Samples]:
    """The first bin of each slice, and which slices each band adds up, `(BANDS, slices)`.

    Impacts strike all of a band's slices at once, so the slices' envelopes add up to the band's slow
    envelope. They cost less than the band's own, and their length does not depend on the sample rate.
    """
    first = min(first, bins - width)
    edges = first + np.array(BAND_EDGES) * (bins - first)
    counts = np.maximum(np.rint(np.diff(edges) / width), 1).astype(np.intp)
    centres = np.concatenate(
        [np.linspace(edges[band], edges[band + 1], 2 * counts[band] + 1)[1::2] for band in range(BANDS)]
    )
    starts = np.clip(centres - width / 2, first, bins - width).astype(np.intp)
    return starts.tolist(), np.repeat(np.eye(BANDS, dtype=np.float32), counts, axis=1)


def _samplers(edges: Floats, points: int, size: int) -> tuple[_Sampler, _Sampler]:
    """For the low orders on a grid of `2 * size`, and for the envelopes on one of `size`.

    `edges` are the window's, as shares of the transform's length.
    """
    steps = np.arange(points) * ((len(edges) - 1) / points)
    shares = np.interp(steps, np.arange(len(edges)), edges)
    # The transform joins the window's end to its start, and that step would read as an impact.
    return _Sampler.at(shares * (2 * size)), _Sampler.at(shares[SEAM_POINTS:-SEAM_POINTS] * size)


@lru_cache(maxsize=32)  # Fewer than other tables, because these grow with the turns.
def _even_samplers(end: float, points: int, size: int) -> tuple[_Sampler, _Sampler]:
    """At a stated speed, every window has the same evenly spaced edges."""
    return _samplers(np.array([0, end]), points, size)
