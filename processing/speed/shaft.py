"""What every source of speed gives the windower: marks at equal steps of shaft angle."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..signals import Block, Floats, SpeedSource

SLOWEST_TURN_S = 2.0
"""A slower shaft counts as stopped."""


@dataclass(frozen=True)
class Marks:
    """Fractional sample positions at equal steps of shaft angle."""

    positions: Floats
    continues: bool
    """Whether the first is one step after the last mark given before."""


class Shaft:
    """Follows one gapless stretch of a stream. Positions count samples from its start.

    What it gives does not depend on how the samples are split into blocks. This base class measures
    nothing, and stands for a stated speed.
    """

    source: SpeedSource = "stated"
    marks_per_turn = 1

    def __init__(self, stated_rpm: float = 0.0) -> None:
        self.stated_rpm = stated_rpm
        """The speed to assume where there are no marks; 0 if none may be."""
        self._doubts: deque[tuple[float, float, str]] = deque()

    @property
    def locked(self) -> bool:
        """Whether more marks may continue the last."""
        return False

    @property
    def undecided_from(self) -> float:
        """While not locked, no mark still to come lies before this position."""
        return math.inf

    @property
    def period(self) -> float | None:
        """The samples from mark to mark, if each is given as soon as its sample has come."""
        return None

    def succeed(self, earlier: Self) -> None:
        """Takes over what still holds after a gap from the shaft that followed the stretch before."""

    def push(self, block: Block) -> list[Marks]:
        """The marks that this block settles."""
        return []

    def finish(self) -> list[Marks]:
        """The marks that were waiting for later samples."""
        return []

    def doubt(self, start: float, stop: float) -> str:
        """Why orders cannot be trusted somewhere between these positions. Ask in order of time."""
        doubts = self._doubts
        while doubts and doubts[0][1] <= start:
            doubts.popleft()
        return doubts[0][2] if doubts and doubts[0][0] < stop else ""

    def _note_doubt(self, start: float, stop: float, words: str) -> None:
        if words:
            self._doubts.append((start, stop, words))


class IntegratingShaft(Shaft):
    """A shaft whose angle is the integral of a measured speed."""

    marks_per_turn = 4

    def __init__(self, rate_hz: float) -> None:
        super().__init__()
        self._rate_hz = rate_hz
        self._reached = 0.0
        self._angle: float | None = None
        """In marks, since the lock began."""

    @property
    def locked(self) -> bool:
        return self._angle is not None

    @property
    def undecided_from(self) -> float:
        return self._reached

    def _turn(self, ends: Floats, rpm: Floats) -> Marks:
        """Turns on at each mean speed up to its position in `ends`."""
        positions = np.concatenate(([self._reached], ends))
        steps = np.diff(positions) * rpm * (self.marks_per_turn / 60 / self._rate_hz)
        angles = np.concatenate(([self._angle or 0.0], steps)).cumsum()
        continues = self.locked
        marks = np.arange(math.floor(angles[0]) + continues, math.floor(angles[-1]) + 1)
        self._reached, self._angle = float(ends[-1]), float(angles[-1])
        return Marks(np.interp(marks, angles, positions), continues)

    def _lose(self, until: float, doubt: str = "") -> None:
        """Gives no angle up to a position."""
        self._note_doubt(self._reached, until, doubt)
        self._reached, self._angle = until, None
