"""The filter `wavelet`: db3 threshold denoising (the PCA-DBRB paper, equations 1 and 2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pywt

from ..configs.recipes import Setup
from .observation import Observation
from .signals import Samples, Window

NEEDS_HEALTHY = False

WAVELET = pywt.Wavelet("db3")
GAUSSIAN_MEDIAN = 0.6744897501960817
"""The median magnitude of Gaussian noise of deviation 1."""


def denoise(signal: Samples, *, levels: int, soft: bool, threshold_scale: float = 1.0) -> Samples:
    """Threshold each channel of `(channels, samples)` over `levels` levels, if its length allows.

    The threshold is Donoho and Johnstone's sigma * sqrt(2 ln n), with sigma from the finest details' median.
    """
    samples = signal.shape[1]
    levels = min(levels, pywt.dwt_max_level(samples, WAVELET))
    if levels == 0:
        return signal
    approximation, details = signal, []
    for _ in range(levels):
        approximation, detail = pywt.dwt(approximation, WAVELET)
        details.append(detail)
    ordered = np.sort(np.abs(details[0]))  # NumPy sorts several times faster than it takes a median.
    lower, upper = (ordered.shape[1] - 1) // 2, ordered.shape[1] // 2
    sigma = (ordered[:, lower, None] + ordered[:, upper, None]) / 2 / GAUSSIAN_MEDIAN
    threshold = threshold_scale * math.sqrt(2 * math.log(samples)) * sigma
    for detail in reversed(details):
        kept = None
        if np.count_nonzero(above := np.abs(detail) >= threshold):  # A level of noise alone costs half.
            kept = detail - detail.clip(-threshold, threshold) if soft else detail * above
        approximation = pywt.idwt(approximation[:, : detail.shape[1]], kept, WAVELET)
    return np.ascontiguousarray(approximation[:, :samples], np.float32)


@dataclass(frozen=True)
class WaveletFilter:
    levels: int
    soft: bool
    threshold_scale: float

    def apply(self, seen: Observation) -> Observation:
        signal = seen.window.signal
        return seen.with_signal(
            denoise(signal, levels=self.levels, soft=self.soft, threshold_scale=self.threshold_scale)
        )

    def state(self) -> dict[str, Any]:
        return {}


def restore(setup: Setup, state: dict[str, Any]) -> WaveletFilter:
    stages = setup.stages
    return WaveletFilter(stages.wavelet_levels, stages.wavelet_mode == "soft", stages.wavelet_threshold)


def fit(setup: Setup, healthy: Sequence[Window]) -> WaveletFilter:
    return restore(setup, {})
