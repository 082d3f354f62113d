"""The features `time` (the PCA-DBRB paper's 13) and `symptoms` (the CDA-FNN paper's 18), for each channel.

Both lists are reconstructed, because the papers' tables are lost. Each channel's mean is removed first: it is
the sensor's offset or gravity, not vibration.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft

from ..configs.recipes import Setup
from .observation import Observation
from .signals import Floats, Memory, Samples, Window

TIME_NAMES = (
    *("mean_abs", "rms", "peak", "peak_to_peak", "variance", "deviation", "root_amplitude"),
    *("skewness", "kurtosis", "crest_factor", "shape_factor", "impulse_factor", "clearance_factor"),
)
TIME_SYMPTOM_NAMES = (
    *("mean_abs", "deviation", "root_amplitude", "rms", "peak"),
    *("skewness", "kurtosis", "crest_factor", "clearance_factor", "shape_factor"),
)
SPECTRUM_NAMES = (
    *("spectrum_variance", "spectrum_skewness", "spectrum_kurtosis"),
    *("centroid_hz", "rms_frequency_hz", "spread_hz", "peak_rate_hz", "regularity"),
)
_TIME_SYMPTOMS = [TIME_NAMES.index(name) for name in TIME_SYMPTOM_NAMES]
_MOMENTS = [TIME_NAMES.index(name) for name in ("variance", "skewness", "kurtosis")]


def time_features(signal: Samples) -> Floats:
    """`(channels, samples)` to `(channels, 13)`, as in `TIME_NAMES`. The ratios of a flat channel are NaN.

    Kurtosis is 3 for Gaussian noise. The root amplitude is `mean(sqrt(|x|)) ** 2`. The crest, impulse and
    clearance factors are the peak over the RMS, the mean magnitude and the root amplitude; the shape factor
    is the RMS over the mean magnitude.
    """
    samples, centred = signal.shape[1], signal.astype(np.float64)
    centred -= centred.sum(axis=1, keepdims=True) / samples
    sizes, squares = np.abs(centred), centred * centred
    highest, lowest = centred.max(axis=1), centred.min(axis=1)
    peak = np.maximum(highest, -lowest)
    sums = sizes.sum(axis=1), np.sqrt(sizes).sum(axis=1), np.vecdot(centred, centred)
    mean_abs, root, variance, third, fourth = (
        np.array((*sums, np.vecdot(squares, centred), np.vecdot(squares, squares))) / samples
    )
    rms, root_amplitude = np.sqrt(variance), root * root
    levels = (mean_abs, rms, peak, highest - lowest, variance, rms, root_amplitude)
    above = third, fourth, peak, rms, peak, peak
    below = variance * rms, variance * variance, rms, mean_abs, mean_abs, root_amplitude
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.concatenate((levels, np.divide(above, below))).T


def spectrum_features(signal: Samples, rate_hz: float) -> Floats:
    """`(channels, samples)` to `(channels, 8)`, as in `SPECTRUM_NAMES`.

    `S` is the amplitude spectrum without its 0 Hz line, scaled to a mean of 1 so that it does not depend on
    the gain or on the number of lines. With `Mk = mean(f**k * S)`, the centroid is `M1`, the RMS frequency
    `sqrt(M2)`, the spread `sqrt(M2 - M1**2)`, the peak rate `sqrt(M4 / M2)` and the regularity
    `M2 / sqrt(M4)`.
    """
    spectrum = np.abs(rfft(signal - signal.mean(axis=1, keepdims=True))[:, 1:])
    frequency_hz = np.arange(1, spectrum.shape[1] + 1) * (rate_hz / signal.shape[1])
    squares = frequency_hz**2
    with np.errstate(divide="ignore", invalid="ignore"):
        spectrum /= spectrum.mean(axis=1, keepdims=True)
        m1, m2, m4 = (spectrum @ powers / len(powers) for powers in (frequency_hz, squares, squares**2))
        shape = [m1, np.sqrt(m2), np.sqrt(np.maximum(m2 - m1**2, 0)), np.sqrt(m4 / m2), m2 / np.sqrt(m4)]
    return np.column_stack([time_features(spectrum)[:, _MOMENTS], *shape])


def _time(window: Window) -> Floats:
    return time_features(window.signal)


def _symptoms(window: Window) -> Floats:
    return np.hstack([_time(window)[:, _TIME_SYMPTOMS], spectrum_features(window.signal, window.rate_hz)])


@dataclass(frozen=True)
class ChannelFeatures:
    """The same features of each channel, one channel after another."""

    names: tuple[str, ...]
    measure: Callable[[Window], Floats]

    def extract(self, seen: Observation, memory: Memory) -> Floats:
        features = self.measure(seen.window)
        features[~seen.usable] = np.nan
        return features.ravel()


def build(setup: Setup) -> ChannelFeatures:
    symptoms = setup.stages.features == "symptoms"
    names = TIME_SYMPTOM_NAMES + SPECTRUM_NAMES if symptoms else TIME_NAMES
    every_name = tuple(f"{channel}/{name}" for channel in setup.names for name in names)
    return ChannelFeatures(every_name, _symptoms if symptoms else _time)
