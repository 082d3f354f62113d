"""Labels, statuses and lengths of time in the words of a report."""

from collections.abc import Collection

from .messages import Alarm, Growth

_FAULTS = {
    "bearing_inner": "damage to a bearing's inner race",
    "bearing_outer": "damage to a bearing's outer race",
    "bearing_ball": "damage to a bearing's balls or rollers",
    "eccentricity": "an uneven air gap (eccentricity)",
    "stator_winding": "a short in the stator winding",
    "broken_bar": "a broken rotor bar",
    "demagnetisation": "a weakened magnet",
}
_STATUSES = {
    "flat": "silent",
    "noise": "bare noise",
    "hum": "mains hum",
    "pulse_train": "a pulse train",
    "non_finite": "invalid samples",
    "open": "an open circuit",
    "short": "a short circuit",
    "fell_quiet": "suddenly quiet",
    "stopped": "machine at rest",
    "degraded": "a sensor out",
}
_ALARMS = {
    "departure": "a change from the baseline",
    "velocity": "high vibration",
    "level": "a level over its limit",
    "unknown": "a sign that fits no known fault",
    "signal": "no usable signal",
    "sensor": "a bad sensor",
    "no_data": "no data",
    "storage": "a storage problem",
    "output": "a problem with the output line",
}


def fault_words(label: str) -> str:
    return _FAULTS.get(label, label.replace("_", " "))


def status_words(status: str) -> str:
    """A sensor's status, or the quality of a window that was not judged."""
    return _STATUSES.get(status, status.replace("_", " "))


def speed_words(speeds_rpm: Collection[float]) -> str:
    low, high = min(speeds_rpm), max(speeds_rpm)
    return (f"{high:.0f}" if low > 0.97 * high else f"{low:.0f} to {high:.0f}") + " rpm"


def alarm_words(alarm: Alarm) -> str:
    kind, name = alarm["kind"], alarm["name"]
    if kind == "fault":
        return fault_words(name.removeprefix("fault:"))
    channel = name.partition(":")[2]
    return _ALARMS.get(kind, kind.replace("_", " ")) + f" on channel {channel}" * bool(channel)


def duration_words(seconds: float) -> str:
    for unit, length_s, up_to in (("s", 1, 120), ("min", 60, 120), ("h", 3600, 72)):
        if seconds < up_to * length_s:
            return f"{seconds / length_s:.{int(seconds < 10 * length_s)}f} {unit}"
    return f"{seconds / 86_400:.0f} days"


def growth_words(growth: Growth) -> str:
    words = f"changed {duration_words(growth['for_s'])} of running ago"
    if not (growth["left_s"] and growth["per_hour"]):
        return f"{words}; no trend holds"
    soonest, latest = map(duration_words, growth["left_s"])
    pace = duration_words(360 / growth["per_hour"])
    return f"{words}; a tenth of the way to danger every {pace}, and {soonest} to {latest} left"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."
