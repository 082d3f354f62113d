"""A baseline that learns each operating point when it first meets it, and then holds it fixed.

All of it is in a stream's memory. Nobody has vouched for it, so it shows change, and never health.
"""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from ...processing.evidence.declaration import Feature
from ...processing.operating import LOAD_SHARE, SPEED_RATIO, greatest_load, nearest
from ...processing.signals import KEPT, Floats, Memory
from .baseline import Baseline, Reference, limits_db, watched

USABLE_S, FIXED_S = 10.0, 20.0
MAX_POINTS, MAX_VALUES = 256, 500_000
_SPREADS = 2.33
"""99 % of a normal spread lies under this many standard deviations."""

POINTS = KEPT + "baseline.points"
"""`(points, 7)`: the bounds of each, the speed and load at which it was first met, and its seconds."""
_LEVELS = KEPT + "baseline.levels"
"""`(points, 3, features)`: each feature's seconds, and its mean and variance in dB."""
_FEATURES = KEPT + "baseline.features"
_SPEED, _LOAD, _SECONDS = 4, 5, 6


class SelfBaseline:
    """Reads and writes the baseline of these features in a memory. One of other features counts as none."""

    def __init__(self, features: Sequence[Feature], turns: int) -> None:
        self._columns, self._margins = watched(features)
        self.names = tuple(features[column].name for column in self._columns)
        self._mark = zlib.crc32(repr((self.names, turns)).encode())
        self._most = min(MAX_POINTS, MAX_VALUES // max(len(self.names), 1))

    def at(self, memory: Memory, speed_rpm: float, load: float) -> Reference | None:
        """From the usable point that a window lies at. It reaches no further: a resonance may lie there."""
        points, levels = self._read(memory)
        usable = np.flatnonzero(points[:, _SECONDS] >= USABLE_S)
        if not (usable.size and (near := nearest(points[usable, :4], speed_rpm, load)).same):
            return None
        return Reference(near, self.names, *self._limits(levels[usable[near.point]]), vouched=False)

    def learn(self, memory: Memory, row: Floats, speed_rpm: float, load: float, duration_s: float) -> None:
        """Takes in one window's features."""
        points, levels = self._read(memory)
        point = _own_point(points, speed_rpm, load)
        if point is None:
            if (point := len(points)) >= self._most:
                return
            points = np.vstack((points, [speed_rpm, speed_rpm, load, load, speed_rpm, load, 0]))
            levels = np.concatenate((levels, np.zeros((1, *levels.shape[1:]), np.float32)))
        values = row[self._columns]
        # Each feature has its own clock, so a sensor that was out is learned once it is back.
        wanted = np.flatnonzero((levels[point, 0] < FIXED_S) & np.isfinite(values))
        if not wanted.size:
            return
        points, levels = points.copy(), levels.copy()
        seconds, mean, variance = levels[point][:, wanted]
        weight, change = duration_s / (seconds + duration_s), values[wanted] - mean
        levels[point][:, wanted] = (
            seconds + duration_s,
            mean + weight * change,
            (1 - weight) * (variance + weight * change**2),
        )
        own = points[point]
        if own[_SECONDS] < FIXED_S:
            own[[0, 2]], own[[1, 3]] = (
                np.fmin(own[[0, 2]], (speed_rpm, load)),
                np.fmax(own[[1, 3]], (speed_rpm, load)),
            )
            own[_SECONDS] += duration_s
        memory[POINTS], memory[_LEVELS], memory[_FEATURES] = points, levels, np.array(self._mark)

    def age(self, memory: Memory, speed_rpm: float, load: float, duration_s: float) -> None:
        """Counts a window that is not learned toward fixing its point, if that is usable."""
        points, levels = self._read(memory)
        point = _own_point(points, speed_rpm, load)
        if point is not None and USABLE_S <= points[point, _SECONDS] < FIXED_S:
            points, levels = points.copy(), levels.copy()
            points[point, _SECONDS] += duration_s
            levels[point, 0, levels[point, 0] >= USABLE_S / 2] += duration_s
            memory[POINTS], memory[_LEVELS] = points, levels

    def points(self, memory: Memory) -> tuple[Floats, Floats]:
        """Each operating point's bounds, and for how many seconds it has been learned."""
        points = self._read(memory)[0]
        return points[:, :4], points[:, _SECONDS]

    def usable(self, memory: Memory) -> Baseline | None:
        """The points that are ready, as a model holds them."""
        points, levels = self._read(memory)
        ready = points[:, _SECONDS] >= USABLE_S
        if not ready.any():
            return None
        return Baseline(self.names, points[ready, :4], *self._limits(levels[ready].swapaxes(0, 1)))

    def _read(self, memory: Memory) -> tuple[Floats, Floats]:
        if _FEATURES in memory and memory[_FEATURES].item() == self._mark:
            return memory[POINTS], memory[_LEVELS]
        return np.empty((0, 7)), np.empty((0, 3, len(self.names)), np.float32)

    def _limits(self, levels: Floats) -> tuple[Floats, Floats]:
        seconds, mean, variance = levels.astype(np.float64)
        limit = limits_db(_SPREADS * np.sqrt(variance), self._margins)
        return np.where(seconds >= USABLE_S / 2, mean, np.nan), limit


def _own_point(points: Floats, speed_rpm: float, load: float) -> int | None:
    """The point that a window belongs to. A load that is not known matches any."""
    if not len(points):
        return None
    greatest = greatest_load(np.append(points[:, 2:4], load)) or 1.0
    speed_gaps = np.abs(np.log(points[:, _SPEED] / speed_rpm)) / math.log(SPEED_RATIO)
    gaps = np.fmax(speed_gaps, np.abs(points[:, _LOAD] - load) / (LOAD_SHARE * greatest))
    point = int(gaps.argmin())
    return point if gaps[point] <= 0.75 else None
