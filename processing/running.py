"""Follows each vibration channel's level while the machine runs, to tell a stop from a lost sensor."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from ..configs.channels import Channel
from .health import OK
from .levels import PARTS, Levels, Survey
from .rotation import content, is_loud
from .signals import KEPT, Memory, Window

NOISE, HUM, FELL_QUIET = "noise", "hum", "fell_quiet"

_LOWER, _FADED, _COLLAPSED = 1 / 2, 1 / 10, 1 / 30
"""Shares of the usual running level.

Once faded, a resonance alone may be the sensor's. Once collapsed, lines alone may be a neighbour's.
"""
_USUAL_S, _TRUSTED_S = 60.0, 3.0
_RECHECK_S, _GRACE_S = 4.0, 7.0
"""While its level holds, how often a channel's spectrum is read, and how long it may show only noise."""
_STEP, _DETACHED = 1 / 6, 1 / 50
"""A sudden fall to the first share leaves a sensor lost if it shows no machine; to the second, even if so."""
_STEP_PARTS = 2
"""No brake brings the level down to `_STEP` within this many parts of a window, each about a turn."""

_USUAL, _PARTS = KEPT + "running", "condition.parts"


@dataclass
class _Usual:
    """One channel while the machine runs. The levels are geometric means over the last minute."""

    rms: float = 0.0
    hiss: float = 0.0
    speed_rpm: float = 0.0
    age_s: float = 0.0
    unseen_s: float = math.inf
    """How long since its spectrum last showed the machine."""
    back_at: float = 0.0
    """For a channel that fell quiet, the level at which it counts as back."""


class RunningLevels:
    """Judges one window's channels against their past. `remember` then adds the window to that past."""

    def __init__(self, window: Window, found: Survey, channels: tuple[Channel, ...], memory: Memory) -> None:
        self._window, self._found, self._channels, self._memory = window, found, channels, memory
        stored = memory.get(_USUAL)
        rows = (
            stored.tolist() if stored is not None and len(stored) == len(channels) else [()] * len(channels)
        )
        self._usual = [_Usual(*row) for row in rows]
        parts = np.array([levels.parts if levels else (0.0,) * PARTS for levels in found.levels], np.float32)
        earlier = memory.get(_PARTS)
        if earlier is not None and len(earlier) == len(parts) and not window.after_gap:
            parts = np.hstack((earlier[:, -2 * PARTS :], parts))
        memory[_PARTS] = self._parts = parts

    def examine(self, row: int, levels: Levels) -> str:
        """`OK` if the channel shows a running machine. Else what it holds, or that it fell quiet."""
        usual, window, channel = self._usual[row], self._window, self._channels[row]
        if usual.back_at and median(levels.parts) < usual.back_at:
            return FELL_QUIET
        usual.back_at = 0.0
        usual.unseen_s += window.duration_s
        holds = self.holds(row, levels) and not window.after_gap
        if holds and usual.unseen_s < _RECHECK_S:
            return OK
        seen = content(window, self._found, row, levels, channel)
        # A machine that ran up to a gap may have been mended in it, and be far quieter.
        mended = window.after_gap and usual.unseen_s < _GRACE_S + window.duration_s
        if mended or levels.rms >= _FADED * usual.rms:
            turns = seen.lines or seen.resonance or (seen.impacts and bool(channel.unit or usual.rms))
        else:
            collapsed = usual.age_s >= _TRUSTED_S and levels.rms < _COLLAPSED * usual.rms
            turns = seen.lines and (seen.resonance or not collapsed)
        if (before := self._before_step(row, levels)) and (not turns or levels.rms < _DETACHED * before):
            usual.back_at = math.sqrt(before * levels.rms)
            return FELL_QUIET
        # A bearing at its end roars with no line at all.
        if turns or (usual.rms and _LOWER * levels.hiss > usual.hiss and levels.hiss > _LOWER * usual.rms):
            usual.unseen_s = 0.0
            return OK
        witnessed = window.speed_source not in ("stated", "signal") and window.speed_rpm > 0
        if holds and usual.unseen_s < _GRACE_S and (witnessed or is_loud(levels.rms, channel)):
            return OK
        usual.unseen_s = math.inf
        return HUM if seen.hum else NOISE

    def holds(self, row: int, levels: Levels) -> bool:
        """Whether the channel has run before, and is not much quieter now."""
        usual = self._usual[row]
        return usual.rms > 0 and levels.rms >= _LOWER * usual.rms and levels.hiss >= _LOWER * usual.hiss

    def has_run(self, row: int) -> bool:
        return self._usual[row].rms > 0

    def has_faded(self, row: int, levels: Levels) -> bool:
        return levels.rms < _FADED * self._usual[row].rms

    def has_slowed(self, row: int) -> bool:
        """Whether the shaft turns so much slower than usual that the channel may well show nothing."""
        return self._window.speed_rpm < _LOWER * self._usual[row].speed_rpm

    def stopped(self, row: int) -> None:
        """Notes that the shaft is known to have stopped, which explains any fall."""
        self._usual[row].back_at = 0.0

    def remember(self, running: dict[int, Levels]) -> None:
        """Takes in the levels of the channels that show the machine running. A gap starts them afresh."""
        window = self._window
        for row, levels in running.items():
            usual = self._usual[row]
            usual.age_s = window.duration_s + (0.0 if window.after_gap else min(usual.age_s, _USUAL_S))
            weight = window.duration_s / usual.age_s
            usual.rms = usual.rms ** (1 - weight) * levels.rms**weight
            usual.hiss = usual.hiss ** (1 - weight) * levels.hiss**weight
            usual.speed_rpm = usual.speed_rpm ** (1 - weight) * window.speed_rpm**weight
        self._memory[_USUAL] = np.array([list(vars(usual).values()) for usual in self._usual])

    def _before_step(self, row: int, levels: Levels) -> float:
        """The level before the channel fell to its present one in a step, or 0 if it did not."""
        parts = self._parts[row].tolist()
        before = median(parts[:PARTS])
        # The first test leaves out a knock on a machine at rest.
        if before < _LOWER * self._usual[row].rms or not self.has_run(row) or levels.rms > _STEP * before:
            return 0.0
        last = max(index for index, part in enumerate(parts) if part > _LOWER * before)
        settled = min(parts[last + 1 : last + 1 + _STEP_PARTS], default=math.inf) < 1.5 * levels.rms
        return before if settled else 0.0
