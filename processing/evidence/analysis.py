"""What the evidence modules share of one window. Each part is worked out once, when it is first wanted."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...configs.recipes import Setup
from ..observation import Observation
from ..signals import MAINS_HZ, Floats, Memory, Samples
from ..transform import Spectrum
from .orderspectra import OrderSpectra, extend
from .refinement import Refinement, refine_speed
from .traces import slice_orders, take_traces

SAMPLES_PER_TURN = 48
"""Of the traces, unless a bearing's or the motor's lines need a multiple of it."""
MOST_SLOTS = 96
"""A higher slot order is not worth the samples."""
HEADROOM = 1.12
"""How far above its order a line can lie, with the greatest refinement of the speed and the usual slip."""


def samples_per_turn(setup: Setup) -> int:
    fastest = max((bearing.fastest_order for bearing in setup.bearings), default=0.0)
    slots = setup.motor.slots if setup.motor.kind == "permanent_magnet" else None
    needed = HEADROOM * (max(2 * fastest, setup.motor.poles or 0, min(slots or 0, MOST_SLOTS) + 1) + 1)
    return SAMPLES_PER_TURN * (1 + math.floor(2 * needed / SAMPLES_PER_TURN))


class Analysis:
    """Arrays have a row for each usable vibration channel. `spectra` and `speed` update the memory."""

    def __init__(self, setup: Setup, seen: Observation, memory: Memory, per_turn: int) -> None:
        self.setup, self.seen, self.window, self.memory = setup, seen, seen.window, memory
        self.rows = seen.vibration
        """Their positions among the model's channels."""
        self._per_turn, self._channels = per_turn, len(setup.vibration)

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.seen.spectrum()

    @cached_property
    def traces(self) -> Samples:
        return take_traces(self.window, self.spectrum, self._per_turn)

    @cached_property
    def spectra(self) -> OrderSpectra:
        """Of this window and the turns just before it."""
        return extend(self.traces, self.window, self.memory, self.rows, len(self.seen.channels))

    @cached_property
    def speed(self) -> Refinement:
        # Even a tracked speed may be a little off: short frames blend a harmonic with a defect's line.
        if self.window.speed_source == "tach" or not self.rows:
            return Refinement()
        continued = self.spectra.grid.turns > self.window.turns
        # Hum has its own series of harmonics, and so has a cage as the inner ring sees it.
        explained = [60 * mains_hz / self.window.speed_rpm for mains_hz in MAINS_HZ]
        explained += [(1 - bearing.ftf) * bearing.shaft_ratio for bearing in self.setup.bearings]
        return refine_speed(self.spectra, self.memory, explained, continued=continued)

    @property
    def shaft_hz(self) -> float:
        return self.speed.ratio * self.window.speed_rpm / 60

    @property
    def slice_orders(self) -> float:
        """No faster modulation than this can show in the envelopes."""
        return slice_orders(self.window, self._per_turn)

    @cached_property
    def to_g(self) -> Floats:
        """1 for a row that is in g, and NaN for one whose unit is unknown: it has no absolute level."""
        return np.array([1.0 if self.seen.channels[row].unit else np.nan for row in self.rows])

    @cached_property
    def usable(self) -> NDArray[np.bool_]:
        """Which of the model's vibration channels have a row."""
        return self.seen.usable[[channel.quantity == "vibration" for channel in self.setup.channels]]

    def by_channel(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """Values that go row by row, with NaN put in for each vibration channel that is not usable."""
        if len(self.rows) == self._channels:
            return values
        table = np.full((len(self.usable), values.size // len(self.rows)), np.nan)
        table[self.usable] = values.reshape(len(self.rows), -1)
        return table
