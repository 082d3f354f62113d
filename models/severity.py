"""How bad a window is, whatever the fault is called."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..configs.limits import Limits
from ..processing.condition import Condition, SensorReading
from ..processing.health import WORKING
from ..processing.levels import Levels
from ..processing.signals import Memory, Window
from .contracts import HEALTHY, UNKNOWN, Judgement
from .verdict import MIN_LEAD

Severity = Literal["none", "watch", "warning", "danger"]

SUDDEN = 1.2
"""Damage that needs only one whole window: three times the baseline's RMS, where 2.5 times is danger."""
_STEP = 2.5
"""An absolute level starts to count at this factor under its danger limit."""
_LASTING_WINDOWS = 3
"""A knock and its ringing reach two windows. What lasts is the least of three."""
_KNOCK = 2.0
"""A window holds a knock if one quarter of it is this many times as loud as another."""
_STRENGTH = 0.2
"""What full belief in a named fault adds to the health index."""

_RECENT, _COMPARED = "severity.recent", "severity.compared"


class Grade(NamedTuple):
    severity: Severity | None
    health_index: float | None = None
    """0 as the baseline, 0.5 at warning and 1 at danger."""
    damage: float = 0.0
    """The share of the way to danger that the levels have come, in dB."""
    sudden: bool = False


def grade(
    window: Window, judgement: Judgement, verdict: str, condition: Condition, limits: Limits, memory: Memory
) -> Grade:
    """Updates `memory`."""
    named = verdict not in (HEALTHY, UNKNOWN)
    absolutes = [
        share
        for sensor in condition.sensors
        for share in _absolute(sensor, limits, impacts=verdict.startswith("bearing_"))
    ]
    over_baseline = _damage_over_baseline(judgement, memory, named=named)
    now = [max([0.0, over_baseline, *absolutes]), judgement.departure or 0.0]
    damage, departure = _lasting(memory, _RECENT, now)
    sudden = not _speed_is_unknown(window, condition) and any(
        _is_sudden(share, levels)
        for sensor, levels in zip(condition.sensors, condition.levels, strict=True)
        if levels and (share := judgement.rms_damage.get(sensor.name, 0.0)) >= SUDDEN
    )
    if sudden:
        damage = now[0]

    severity: Severity
    if damage >= 1:
        severity = "danger"
    elif named or departure >= 1 or any(sensor.zone in ("C", "D") for sensor in condition.sensors):
        severity = "warning"
    elif not judgement.judged:
        return Grade(None)
    else:
        severity = "none" if judgement.clean or verdict == HEALTHY else "watch"
    if not (named or absolutes or judgement.departure is not None):
        return Grade(severity)
    if severity in ("none", "watch"):
        return Grade(severity, max(departure**2, damage) / 2, damage)
    evidence = 0.5 + (_STRENGTH * float(judgement.beliefs.max()) if named else 0.0)
    return Grade(severity, evidence + (1 - evidence) * damage, damage, sudden)


def _lasting(memory: Memory, key: str, now: list[float]) -> list[float]:
    """The least of each value over the last few windows."""
    recent = [*memory[key].tolist()[1:], now] if key in memory else [now] * _LASTING_WINDOWS
    memory[key] = np.array(recent)
    return [min(values) for values in zip(*recent, strict=True)]


def _damage_over_baseline(judgement: Judgement, memory: Memory, *, named: bool) -> float:
    """Off the baseline's speeds and loads, a fault is as bad as it last was. Else it would seem to heal."""
    if judgement.departure is not None:
        _lasting(memory, _COMPARED, [judgement.damage])
    elif judgement.judged and judgement.clean:
        memory.pop(_COMPARED, None)
    elif named and _COMPARED in memory:
        return float(memory[_COMPARED].min())
    return judgement.damage


def is_sound(window: Window, condition: Condition, judgement: Judgement) -> bool:
    """Whether a baseline may learn a window: no fault, change or knock shows, and its speed is known."""
    if window.speed_doubt or _speed_is_unknown(window, condition):
        return False
    if not judgement.judged or judgement.beliefs.max() >= MIN_LEAD or (judgement.departure or 0) >= 1:
        return False
    for sensor, levels in zip(condition.sensors, condition.levels, strict=True):
        if sensor.zone in ("C", "D"):
            return False
        if levels and sensor.quantity == "vibration" and sensor.status in WORKING:
            quarters = _quarters(levels)
            if max(quarters) > _KNOCK * min(quarters):
                return False
    return True


def _speed_is_unknown(window: Window, condition: Condition) -> bool:
    return window.speed_source == "stated" and condition.state == "changing"


def _absolute(sensor: SensorReading, limits: Limits, *, impacts: bool) -> list[float]:
    """How far each level that has a limit has come toward it."""
    pairs = [
        (sensor.velocity_mm_s, limits.danger_mm_s),
        (sensor.peak_g if impacts else None, limits.impact_danger_g),
    ]
    usable = sensor.velocity_mm_s is not None
    return [1 + math.log(level / limit, _STEP) for level, limit in pairs if usable and level and limit]


def _is_sudden(share: float, levels: Levels) -> bool:
    """Whether the RMS is that high through the whole window, and is not dying away as a knock does."""
    quarters = _quarters(levels)
    lowest = share + math.log(min(quarters) / levels.rms or 1e-9, _STEP)
    return lowest >= SUDDEN and _KNOCK * quarters[-1] > max(quarters)


def _quarters(levels: Levels) -> list[float]:
    size = len(levels.parts) // 4
    return [math.hypot(*levels.parts[start : start + size]) / size**0.5 for start in range(0, 4 * size, size)]
