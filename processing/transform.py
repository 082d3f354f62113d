"""The one Fourier transform of a window, which its levels, its state and the evidence share."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .signals import Floats, Samples

Lines = NDArray[np.complex64]

MAX_BANDWIDTH_HZ = 32_000
"""Accelerometers pass nothing of use above this."""
TINY_POWER = 1e-30
"""Keeps logarithms finite, and is still a normal single-precision number."""

TABLES = 128
"""How many tables of each kind are kept. They depend on speeds and lengths, so a steady bench needs few."""


@dataclass(frozen=True)
class Spectrum:
    """Arrays are `(channels, bins)`. A sine of amplitude A at a bin's centre gives a line of about A / 2."""

    plain: Lines
    """With no taper, so that an inverse transform gives the whole window back."""
    hann: Lines
    power: Samples
    """Of `hann`, in g^2. The sum over a band is the band's mean square."""
    length: int
    """The transform's length: the window's, padded to one that is fast."""
    bin_hz: float
    denoised: Lines
    """What envelopes are taken of: as much of `plain` as a sensor passes, after any filter."""


def padded_length(samples: int) -> int:
    """A tach gives any length, and an awkward one costs several times as much to transform."""
    length: int = fft.next_fast_len(samples, real=True)
    return length


def fourier(centred: Samples) -> Lines:
    """`Spectrum.plain`, of `(channels, samples)` with no mean."""
    plain: Lines = fft.rfft(centred, padded_length(centred.shape[1]), norm="forward")
    return plain


def transform(plain: Lines, samples: int, rate_hz: float) -> Spectrum:
    """From the `fourier` of so many samples."""
    length = padded_length(samples)
    # A Hann taper in time is a three-point difference in frequency. The factor restores the mean square.
    hann = np.zeros(plain.shape, plain.dtype)
    inner = hann[:, 1:-1]
    np.add(plain[:, :-2], plain[:, 2:], out=inner)
    inner *= -0.5
    inner += plain[:, 1:-1]
    power = squared(hann)
    power *= 4 / 3
    bin_hz = rate_hz / length
    return Spectrum(plain, hann, power, length, bin_hz, plain[:, : int(MAX_BANDWIDTH_HZ / bin_hz)])


def squared(lines: Lines) -> Samples:
    """The squared magnitude."""
    magnitude: Samples = np.abs(lines)
    magnitude *= magnitude
    return magnitude


def means(values: Samples) -> Samples:
    """Along the last axis. Over many short rows, a product costs a fraction of what `mean` does."""
    mean: Samples = values @ _shares(values.shape[-1])
    return mean


@lru_cache(maxsize=TABLES)
def _shares(count: int) -> Samples:
    return np.full(count, 1 / count, np.float32)


def decibels(power: NDArray[np.floating]) -> Floats:
    level: Floats = 10 * np.log10(power + TINY_POWER)
    return level
