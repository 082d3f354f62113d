"""A window's overall levels, and the spectrum that they and the operating state are read from."""

import math
from dataclasses import dataclass

import numpy as np

from .signals import MM_S2_PER_G, Samples, Window
from .transform import TINY_POWER, Lines, fourier, means, padded_length, squared

VELOCITY_BAND_HZ = (10.0, 1000.0)
SLOW_RPM, SLOW_LOW_HZ = 600.0, 2.0
"""Under this speed, the velocity band starts at this lower frequency."""
PARTS = 16
"""A window's level is also taken in this many parts: about one for each turn."""

_FEWEST_CYCLES = 2.8
"""A slower component cannot be told from an offset or a drift, so the band never starts lower."""
_EDGE_BINS = 0.1
_SMALLEST, _LARGEST = 1e-25, 1e25
"""Beyond these, single-precision sums are not safe, and no sensor gave the number."""


@dataclass(frozen=True)
class Levels:
    """One channel's levels about its mean, in its own unit."""

    lowest: float
    highest: float
    rms: float
    peak: float
    kurtosis: float | None
    """3 for Gaussian noise; None for a constant."""
    skewness: float
    drift: float
    """The standard deviation of the means of the window's four quarters."""
    parts: tuple[float, ...]
    """The RMS of each of `PARTS` equal stretches, in order, each about its own mean."""
    hiss: float
    """The RMS of the upper three quarters of the spectrum, which mains hum does not reach."""
    velocity_mm_s: float | None
    """If the unit is g. None if the window is too short to hold any of the band."""


@dataclass(frozen=True)
class Survey:
    """What is measured once in each window."""

    levels: tuple[Levels | None, ...]
    """None for a channel with samples that are not finite."""
    bins: Lines
    """Each channel's `fourier`, in units of its `peak`."""
    bin_hz: float

    @property
    def lines(self) -> Lines:
        """The `bins` in each channel's own unit."""
        peaks = [[levels.peak if levels else 0.0] for levels in self.levels]
        return (self.bins.view(np.float32) * np.array(peaks, np.float32)).view(np.complex64)

    def power(self, channels: int | list[int], count: int | None = None) -> Samples:
        """The first `count` bins of the Hann-windowed spectra, scaled so that a line of RMS `peak` is 1."""
        hann = _hann(self.bins[channels, : count and count + 1])
        power = np.empty((*hann.shape[:-1], hann.shape[-1] + 1), np.float32)
        power[..., 1:] = 2 * squared(hann) + 1e-20
        power[..., 0] = power[..., 1]
        return power


def survey(window: Window) -> Survey:
    """Measures every channel of a window."""
    signal, samples = window.signal, window.samples
    lows, highs = signal.min(axis=1).tolist(), signal.max(axis=1).tolist()
    scaled = np.zeros(signal.shape, np.float32)
    scales = [
        _scale(row, low, high, out) if low > -_LARGEST and high < _LARGEST else None
        for row, low, high, out in zip(signal, lows, highs, scaled, strict=True)
    ]
    squares = scaled * scaled
    moments = np.array([np.vecdot(scaled, scaled), np.vecdot(squares, scaled), np.vecdot(squares, squares)])
    stretches = scaled[:, : samples // PARTS * PARTS].reshape(len(signal), PARTS, -1)
    spreads = np.vecdot(stretches, stretches) / stretches.shape[2] - means(stretches) ** 2
    parts = np.sqrt(np.maximum(spreads, 0)).tolist()

    bins, length = fourier(scaled), padded_length(samples)
    bin_hz = window.rate_hz / length
    upper = bins[:, length // 8 :]
    hisses = np.sqrt(2 * length / samples * np.vecdot(upper, upper).real).tolist()
    low_hz = SLOW_LOW_HZ if 0 < window.speed_rpm < SLOW_RPM else VELOCITY_BAND_HZ[0]
    velocities = _velocities(bins, bin_hz, low_hz)

    levels: list[Levels | None] = [None] * len(signal)
    for index, (second, third, fourth) in enumerate((moments.T / samples).tolist()):
        if scale := scales[index]:
            peak, drift = scale
            levels[index] = Levels(
                lowest=lows[index],
                highest=highs[index],
                rms=peak * math.sqrt(second),
                peak=peak,
                kurtosis=fourth / second**2 if second else None,
                skewness=third / second**1.5 if second else 0.0,
                drift=drift,
                parts=tuple([peak * part for part in parts[index]]),
                hiss=peak * hisses[index],
                velocity_mm_s=None if velocities is None else peak * velocities[index],
            )
    return Survey(tuple(levels), bins, bin_hz)


def _scale(row: Samples, low: float, high: float, out: Samples) -> tuple[float, float]:
    """The peak and the drift. `out` gets the row less its mean, over its peak to prevent overflow."""
    if high - low < _SMALLEST:
        return 0.0, 0.0
    quarter = row.size // 4
    sums = np.add.reduceat(row, (0, quarter, 2 * quarter, 3 * quarter)).tolist()
    mean = min(max(sum(sums) / row.size, low), high)
    sizes = (quarter, quarter, quarter, row.size - 3 * quarter)
    drift = math.hypot(*(total / size - mean for total, size in zip(sums, sizes, strict=True))) / 2
    peak = max(high - mean, mean - low)
    np.subtract(row, mean, out=out)
    out *= 1 / peak
    return peak, drift


def _hann(bins: Lines) -> Lines:
    """Four times the Hann-windowed spectrum at all but the first and last of these unwindowed bins."""
    hann: Lines = bins[..., 1:-1] + bins[..., 1:-1] - bins[..., :-2] - bins[..., 2:]
    return hann


def _velocities(bins: Lines, bin_hz: float, low_hz: float) -> list[float] | None:
    """Each channel's velocity RMS in mm/s for each g of its scale.

    A Hann window confines an offset to bins 0 and 1, which are left out. It also spreads a tone over four
    bins, which would bias the division by frequency and blur the band's ends. So each bin's power is first
    reassigned to the frequency that it came from, found with the window's derivative (Auger and Flandrin's
    reassignment).
    """
    low, high = max(low_hz / bin_hz, _FEWEST_CYCLES), VELOCITY_BAND_HZ[1] / bin_hz
    near = bins[:, 1 : int(high) + 5]
    if high <= low or near.shape[1] < 3:
        return None
    hann = _hann(near)
    power = squared(hann)
    shift = ((near[:, :-2] - near[:, 2:]) * hann.conj()).real / (power + TINY_POWER)
    source = np.arange(2, near.shape[1], dtype=np.float32) + shift
    power *= (source >= low - _EDGE_BINS) & (source <= high + _EDGE_BINS)
    sums = (power / (source * source + 1e-20)).sum(axis=1).tolist()
    # Parseval: two sides, over 4 squared for `_hann`, over the window's mean square of 3/8.
    scale = MM_S2_PER_G / (2 * math.pi * bin_hz * math.sqrt(3))
    return [scale * math.sqrt(total) for total in sums]
