"""Resamples a signal to equal steps of shaft angle."""

import math

import numpy as np
from numpy import fft
from numpy.typing import NDArray

from .signals import Floats, Samples

PASSBAND = 0.8
"""Orders up to this share of `samples_per_turn / 2` keep their amplitude."""

_OVERSAMPLING = 4
"""Against the highest frequency kept, so that cubic interpolation is within 0.5 % in the passband."""
_MARGIN_STEPS = 24
"""Output steps mirrored at each end, so that the filter's tail does not wrap round."""


def fast_length(samples: int) -> int:
    """At least `samples`, with small factors only. SciPy's own would cost the page's process 19 MB."""
    return min(odd << ((samples - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15))


def to_angle(signal: Samples, edges: Floats, turns: int, samples_per_turn: int) -> Samples:
    """`(..., samples)` as `(..., turns * samples_per_turn)`, starting at the first edge.

    `edges` are those of a `Window`. What lies above order `samples_per_turn / 2` in the slowest turn is
    filtered out first, so it cannot alias.
    """
    if edges.size < 2:
        raise ValueError("a window with a silent tach has no shaft angle")
    positions = _positions(edges, turns * samples_per_turn)
    turn_edges = np.interp(np.linspace(0, edges.size - 1, turns + 1), np.arange(edges.size), edges)
    step = max(float(np.diff(turn_edges).max()) / samples_per_turn, 1.0)

    margin = math.ceil(_MARGIN_STEPS * step)
    length = fast_length(signal.shape[-1] + 2 * margin)
    widths = [(0, 0)] * (signal.ndim - 1) + [(margin, length - margin - signal.shape[-1])]
    # NumPy keeps to single precision, which is nine times as fast, only where it has to scale the result.
    spectrum = fft.rfft(np.pad(signal, widths, mode="reflect"), norm="forward")

    stop_bin = length / (2 * step)
    bins = np.arange(math.floor(stop_bin) + 1, dtype=np.float32)
    gain = np.sin(np.pi / 2 * np.minimum((1 - bins / stop_bin) / (1 - PASSBAND), 1)) ** 2
    dense_length = fast_length(2 * _OVERSAMPLING * bins.size)
    stretch = dense_length / length
    dense = fft.irfft(spectrum[..., : bins.size] * (gain * dense_length), dense_length)
    return _cubic(dense, (positions + margin) * stretch).astype(np.float32, copy=False)


def _positions(edges: Floats, count: int) -> Floats:
    """The sample positions of `count` equal steps of angle, on a smooth curve through the edges."""
    steps = np.arange(count, dtype=np.float64) * ((edges.size - 1) / count)
    if edges.size == 2:
        return np.interp(steps, (0, 1), edges)
    before = 3 * (edges[0] - edges[1]) + edges[2]
    after = 3 * (edges[-1] - edges[-2]) + edges[-3]
    return _cubic(np.concatenate(([before], edges, [after])), steps + 1).astype(np.float64, copy=False)


def _cubic(values: NDArray[np.floating], positions: Floats) -> NDArray[np.floating]:
    """Four-point Lagrange interpolation along the last axis."""
    index = positions.astype(np.intp)
    t = (positions - index).astype(values.dtype)
    outer, inner = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    weights = (outer * (2 - t), inner * (t - 1), -inner * t, outer * (t + 1))
    result = np.zeros((*values.shape[:-1], positions.size), values.dtype)
    for offset, weight in enumerate(weights, start=-1):
        result += values.take(index + offset, axis=-1) * weight
    return result
