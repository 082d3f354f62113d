"""Shaft angle from a speed that comes with each sample: a speed channel, or the controller's word."""

from itertools import pairwise
from typing import Self

import numpy as np

from ...configs.errors import UserError
from ...configs.ranges import MAX_RPM
from ..signals import Block, Floats, Samples, SpeedSource
from .shaft import SLOWEST_TURN_S, IntegratingShaft, Marks

STEP_S = 0.01
"""The speed is averaged over steps of this length, which quiets an analog output's ripple."""

_TURNING, _STOPPED, _MISSING = range(3)
_MISSING_WORDS = {
    "channel": "the speed channel gives no usable value",
    "controller": "the controller has sent no recent speed",
}
_ODD_RPM = (4, 100)
"""Volts and hertz read within these, and few motors run there."""
_UNIT_STEPS = round(2 / STEP_S)


class SpeedChannel(IntegratingShaft):
    """Integrates the blocks' `speed`. The direction of rotation is ignored."""

    def __init__(self, rate_hz: float, source: SpeedSource, *, check_unit: bool) -> None:
        super().__init__(rate_hz)
        self.source = source
        self._step = round(STEP_S * rate_hz)
        self._held: Samples = np.empty(0, np.float32)
        self._unchecked: list[float] | None = [] if check_unit else None

    def succeed(self, earlier: Self) -> None:
        self._unchecked = earlier._unchecked

    def push(self, block: Block) -> list[Marks]:
        speed = np.full(block.samples, np.nan, np.float32) if block.speed is None else block.speed
        held = np.concatenate((self._held, speed))
        whole = held.size - held.size % self._step
        self._held = held[whole:]
        return self._follow(held[:whole].reshape(-1, self._step))

    def finish(self) -> list[Marks]:
        marks = self._follow(self._held[None])
        self._refuse_unit(self._unchecked or [])
        return marks

    def _follow(self, steps: Samples) -> list[Marks]:
        if not steps.size:
            return []
        with np.errstate(invalid="ignore"):
            rpm = np.abs(steps.mean(axis=1, dtype=np.float64))
        self._check_unit(rpm)
        ends = self._reached + steps.shape[1] * np.arange(1.0, rpm.size + 1)
        states = np.where(rpm <= MAX_RPM, np.where(rpm < 60 / SLOWEST_TURN_S, _STOPPED, _TURNING), _MISSING)
        marks = []
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(states)) + 1), rpm.size]):
            if states[start] == _TURNING:
                marks.append(self._turn(ends[start:stop], rpm[start:stop]))
            else:
                self._lose(ends[stop - 1], _MISSING_WORDS[self.source] if states[start] == _MISSING else "")
        return marks

    def _check_unit(self, rpm: Floats) -> None:
        """Watches the readings, two seconds at a time, until one is plainly in rpm."""
        for value in rpm.tolist():
            if self._unchecked is None or _ODD_RPM[1] < value <= MAX_RPM:
                self._unchecked = None
                return
            self._unchecked.append(value)
            if len(self._unchecked) == _UNIT_STEPS:
                self._refuse_unit(self._unchecked)
                self._unchecked = []

    def _refuse_unit(self, readings: list[float]) -> None:
        # A run-up passes through the odd speeds, so only a reading that dwells there is refused.
        if len(readings) >= _UNIT_STEPS / 4 and _ODD_RPM[0] < min(readings) > 0.7 * max(readings):
            raise UserError(
                f"The speed channel reads {readings[-1]:.4g}, which is hardly rpm. Give the rpm for each of "
                "its units with --speed-scale: 60 for Hz, 9.549 for rad/s, the rpm a volt, or 1 if it is rpm."
            )
