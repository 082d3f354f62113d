"""Alarms' names, and the settings that apply to each."""

import logging
import math
from dataclasses import dataclass
from typing import Any, get_args

from ...configs.alarms import AlarmSettings
from ...configs.load import suggest
from ..messages import AlarmKind, Diagnosis

KINDS: tuple[AlarmKind, ...] = get_args(AlarmKind)
REPORTED: tuple[AlarmKind, ...] = ("no_data", "storage", "output")
"""Conditions that the daemon sees, and that no diagnosis shows."""
DAMAGE: tuple[AlarmKind, ...] = ("fault", "departure")
"""What a model finds wrong with the motor."""
WHILE_TURNING: tuple[AlarmKind, ...] = (*DAMAGE, "velocity")
"""What shows only in a good signal from a turning shaft."""
OF_MOTOR: tuple[AlarmKind, ...] = (*WHILE_TURNING, "level")
"""All that says that the motor is not sound."""

log = logging.getLogger(__name__)


def fault_name(label: str) -> str:
    """A fault's alarm is named by its label, unless that would read as a built-in name."""
    return f"fault:{label}" if label.partition(":")[0] in KINDS else label


def kind_of(name: str) -> AlarmKind:
    """The kind that a name starts with, as in "sensor:ai0"; every other name is a fault's."""
    head = name.partition(":")[0]
    return head if head in KINDS else "fault"


@dataclass(frozen=True)
class Policy:
    """One alarm's settings, with its overrides applied."""

    enabled: bool
    on_delay_s: float
    off_delay_s: float
    latch: bool
    warning: float
    """A belief, a departure or a level. Infinite where the alarm follows zones, or has no value."""
    danger: float
    hysteresis: float
    eases: bool
    """Whether danger falls back to warning. Damage does not heal, though a failing bearing may go quiet."""
    hold_weight: float
    """How many windows that would clear the alarm are undone by one that holds it up."""


def policy_for(name: str, settings: AlarmSettings) -> Policy:
    """The table's values, then the override for the alarm's kind, then the one for its name."""
    kind = kind_of(name)
    warning, danger = {
        "fault": (settings.warning_belief, settings.danger_belief or math.inf),
        "departure": (settings.warning_departure, settings.danger_departure or math.inf),
    }.get(kind, (math.inf, math.inf))
    values: dict[str, Any] = {
        "enabled": True,
        "on_delay_s": settings.unknown_delay_s if kind == "unknown" else settings.on_delay_s,
        "off_delay_s": settings.off_delay_s,
        "latch": settings.latch,
        "warning": warning,
        "danger": danger,
        "hysteresis": settings.hysteresis,
        "eases": kind not in DAMAGE,
        "hold_weight": 50 if kind == "sensor" else 4,
    }
    for key in (kind, name):
        if key in settings.override:
            own = settings.override[key].model_dump(exclude_none=True)
            # A level that is set pushes the other ahead of it, so that danger is never below warning.
            values["warning"] = min(values["warning"], own.get("danger", math.inf))
            values["danger"] = max(values["danger"], own.get("warning", 0))
            values |= own
    return Policy(**values)


def warn_of_unused_overrides(settings: AlarmSettings, diagnosis: Diagnosis) -> None:
    """Labels and channels are known only from a diagnosis, so a misspelt one cannot be refused earlier."""
    names = {*KINDS, *map(fault_name, diagnosis["beliefs"])}
    names.update(
        f"{kind}:{s['name']}" for kind in ("sensor", "velocity", "level") for s in diagnosis["sensors"]
    )
    for key in sorted(settings.override.keys() - names):
        log.warning(
            "%s: alarms.override.%s matches no alarm: %s", diagnosis["bench"], key, suggest(key, names)
        )
