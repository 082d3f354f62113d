"""What a replay adds up to: verdicts, alarms, false alarms an hour and time to detect."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ...models.contracts import HEALTHY
from .replay import Step

MACHINE_ALARMS = ("fault", "departure", "unknown", "velocity")
"""The kinds of alarm that count as false, or as detecting a fault."""
ANY_FAULT = "fault"


@dataclass
class Episode:
    """A stretch in which a fault is known to be present. An alarm that stood before it does not detect it."""

    label: str
    start_s: float
    time_to_detect_s: float | None = None
    detected_by: str | None = None
    time_to_name_s: float | None = None
    """Until the alarm that has the fault's own label."""


class Tally:
    """Adds up a replay's steps. The truth is healthy until `fault_at_s`, or else each take's label."""

    def __init__(self, fault_at_s: float | None) -> None:
        self._fault_at_s = fault_at_s
        self._verdicts: Counter[str] = Counter()
        self._qualities: Counter[str] = Counter()
        self._raised: Counter[str] = Counter()
        self._active: dict[str, bool] = {}
        self._episodes: list[Episode] = []
        self._open: Episode | None = None
        self._signal_s = self._healthy_s = 0.0
        self._false_alarms = 0
        self._judged: Mapping[str, Any] = {}

    def add(self, step: Step) -> None:
        diagnosis = step.diagnosis
        duration_s = diagnosis["samples"] / diagnosis["rate_hz"]
        self._signal_s += duration_s
        self._verdicts[diagnosis["verdict"]] += 1
        self._qualities[diagnosis["quality"]] += 1
        self._judged = diagnosis if diagnosis["severity"] else self._judged
        self._active.update((alarm["name"], alarm["active"]) for alarm in step.alarms)
        raised = [alarm for alarm in step.alarms if alarm["change"] == "raised"]
        self._raised.update(alarm["name"] for alarm in raised)
        names = [alarm["name"] for alarm in raised if alarm["kind"] in MACHINE_ALARMS]

        truth, start_s = step.take.label, step.end_s - duration_s
        if self._fault_at_s is not None:
            truth, start_s = HEALTHY if step.end_s <= self._fault_at_s else ANY_FAULT, self._fault_at_s
        if truth == HEALTHY:
            self._open = None
            self._healthy_s += duration_s
            self._false_alarms += len(names)
        elif truth and (self._open is None or self._open.label != truth):
            self._open = Episode(truth, start_s)
            self._episodes.append(self._open)
        if names and (episode := self._open):
            if episode.detected_by is None:
                episode.detected_by, episode.time_to_detect_s = names[0], step.end_s - episode.start_s
            if episode.label in names and episode.time_to_name_s is None:
                episode.time_to_name_s = step.end_s - episode.start_s

    def summary(self) -> dict[str, Any]:
        """Plain data. What needs the truth is None, or empty, without it."""
        healthy_h = self._healthy_s / 3600
        return {
            "windows": self._verdicts.total(),
            "signal_s": self._signal_s,
            "verdicts": dict(self._verdicts.most_common()),
            "quality": dict(self._qualities.most_common()),
            **{key: self._judged.get(key) for key in ("severity", "health_index", "growth")},
            "alarms": dict(self._raised.most_common()),
            "alarms_per_hour": self._raised.total() * 3600 / self._signal_s,
            "active_at_end": [name for name, active in self._active.items() if active],
            "healthy_s": self._healthy_s,
            "false_alarms": self._false_alarms if healthy_h else None,
            "false_alarms_per_hour": self._false_alarms / healthy_h if healthy_h else None,
            "faults": [asdict(episode) for episode in self._episodes],
        }
