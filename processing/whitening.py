"""The filter `whiten`: flattens the spectrum's floor and caps its tones, before envelopes are taken.

Neither a resonance nor an inverter's lines can then rule a band, and bury a defect's impacts.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..configs.recipes import Setup
from .observation import Observation
from .signals import Window
from .transform import TINY_POWER, Lines, means

NEEDS_HEALTHY = False

FLOOR_BINS = 48
TONE_CAP = 5.0
"""No line counts for more than this many times the floor around it."""


def whiten(lines: Lines) -> Lines:
    """`(channels, bins)`, less the last bins that fill no stretch of the floor."""
    lines = lines[:, : lines.shape[1] - lines.shape[1] % FLOOR_BINS]
    magnitude = np.abs(lines).reshape(len(lines), lines.shape[1] // FLOOR_BINS, FLOOR_BINS)
    magnitude += TINY_POWER**0.5
    floor = np.exp(means(np.log(magnitude)))[..., None]
    gain = TONE_CAP / np.maximum(magnitude, TONE_CAP * floor, out=magnitude)
    white: Lines = lines * gain.reshape(lines.shape)
    return white


class Whitening:
    def apply(self, seen: Observation) -> Observation:
        spectrum = seen.spectrum()
        return replace(seen, transformed=replace(spectrum, denoised=whiten(spectrum.denoised)))

    def state(self) -> dict[str, Any]:
        return {}


def restore(setup: Setup, state: dict[str, Any]) -> Whitening:
    return Whitening()


def fit(setup: Setup, healthy: Sequence[Window]) -> Whitening:
    return Whitening()
