"""The operating point, and the overall levels that a diagnosis publishes, so that rules can read them."""

import math
from collections.abc import Iterator

from ...configs.recipes import Setup
from .analysis import Analysis
from .declaration import Feature, Measured, Sign

QUANTITY = None

_LEVELS = {
    "rms_g": ("g", "RMS"),
    "peak_g": ("g", "peak"),
    "kurtosis": ("", "kurtosis"),
    "velocity_mm_s": ("mm/s", "velocity"),
    "zone": ("", "velocity zone (1 is A)"),
}
_ZONES = {"A": 1, "B": 2, "C": 3, "D": 4}


def declare(setup: Setup) -> Iterator[Feature]:
    yield Feature("speed_rpm", "rpm", "shaft speed")
    yield Feature("nominal_rpm", "rpm", "speed before it is refined")
    yield Feature("load", "", "load")
    yield Feature("window_s", "s", "window length")
    yield Feature("magnets", "", "motor has permanent magnets (1) or not (0)")
    yield Feature("changing", "", "speed is changing (1) or steady (0)")
    yield Feature("shaft_vote", "", "vote of the shaft's harmonics for the speed")
    yield Feature("speed_doubt", "", "speed is in doubt (1) or not (0)")
    yield Feature("rival_rpm", "rpm", "speed that the signal shows in place of the stated one")
    for name, (unit, phrase) in _LEVELS.items():
        sign = Sign(name, (f"{phrase} {{{name}:.3g}} {unit}".strip(),), sensor=f"{name}_sensor")
        yield Feature(name, unit, f"highest {phrase}", sign=sign)
        yield Feature(sign.sensor, "", f"channel of the highest {phrase}")
        for channel in setup.names:
            yield Feature(f"{channel}/{name}", unit, phrase, key=f"each.{name}", channel=channel)


def measure(analysis: Analysis) -> Measured:
    window, seen = analysis.window, analysis.seen
    measured: dict[str, float | list[float]] = {
        "speed_rpm": 60 * analysis.shaft_hz,
        "nominal_rpm": window.speed_rpm,
        "load": math.nan if window.load is None else window.load,
        "window_s": window.duration_s,
        "magnets": analysis.setup.motor.kind == "permanent_magnet",
        "shaft_vote": analysis.speed.vote,
        "speed_doubt": bool(window.speed_doubt) or analysis.speed.rival > 0,
        "rival_rpm": analysis.speed.rival * window.speed_rpm,
    }
    if seen.condition is not None:
        measured["changing"] = seen.condition.state == "changing"
        readings = {sensor.name: vars(sensor) for sensor in seen.condition.sensors}
        for name in _LEVELS:
            levels = [readings[channel.name][name] for channel in seen.channels]
            each = [math.nan if level is None else _ZONES.get(level, level) for level in levels]
            measured[f"each.{name}"] = each
            if known := [(each[row], row) for row in analysis.rows if not math.isnan(each[row])]:
                measured[name], measured[f"{name}_sensor"] = max(known)
    return measured
