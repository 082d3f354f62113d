"""One bench's alarms: a state machine with no clock and no storage, whose states follow ISA-18.2."""

import copy
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from ...configs.bench import Bench
from ...configs.errors import UserError
from ..messages import VERSION, Alarm, AlarmLevel, Diagnosis
from .origin import Origin
from .point import Point
from .policy import DAMAGE, OF_MOTOR, REPORTED, WHILE_TURNING, kind_of, policy_for, warn_of_unused_overrides
from .readings import DANGER, DOUBT, NORMAL, WARNING, Reading, read

_CLOCK_SLACK_S = 1.0


class AlarmBoard:
    """Turns diagnoses and an operator's actions into changes of alarms.

    Each method returns the changes that it caused, with `id` 0. `now` is the wall clock.
    """

    def __init__(self, bench: Bench, snapshot: Mapping[str, Any] | None = None) -> None:
        saved = copy.deepcopy(snapshot) or {"points": {}, "names": [], "sequence": 0}
        self._bench = bench
        self._policy = functools.cache(functools.partial(policy_for, settings=bench.alarms))
        self._points = {name: Point.restore(values) for name, values in saved["points"].items()}
        self._names = {"departure", "unknown", "signal", *REPORTED, *saved["names"]}
        self._sequence: int = saved["sequence"]
        self._model: str | None = None

    def push(self, diagnosis: Diagnosis) -> list[Alarm]:
        """Weigh one window. Only its own length counts, so a gap before it changes nothing."""
        self._sequence = diagnosis["sequence"]
        if diagnosis["model"] != self._model:
            self._model = diagnosis["model"]
            warn_of_unused_overrides(self._bench.alarms, diagnosis)
        readings = read(diagnosis, self._bench, self._policy)
        self._names.update(readings)
        if "unknown" in readings and readings["unknown"].raises and self._motor_is_in_alarm():
            readings["unknown"] = DOUBT  # It would only repeat what that alarm says.

        changes = []
        for name, reading in readings.items():
            if reading.raises or name in self._points:
                self._weigh(name, reading, diagnosis)
                changes += self._settle(name, diagnosis.get("time"))
        if "file" in diagnosis:
            for alarm in changes:
                alarm["file"] = diagnosis["file"]
        return changes

    def report(self, name: str, active: bool, detail: str, now: float) -> list[Alarm]:
        """Set one of `REPORTED`, with no delay. Saying the same again changes nothing."""
        if name not in REPORTED:
            raise ValueError(f"{name!r} is not one of {REPORTED}")
        point = self._points.setdefault(name, Point())
        point.condition = (DANGER if name == "no_data" else WARNING) if active else NORMAL
        point.detail = detail or point.detail
        return self._settle(name, now)

    def acknowledge(self, name: str, now: float) -> list[Alarm]:
        """Mark an alarm as seen, which also releases its latch."""
        point = self._find(name)
        if point.acknowledged and not point.tripped:
            return self._settle(name, now)
        point.acknowledged, point.tripped = True, False
        return self._settle(name, now, "acknowledged")

    def clear(self, name: str, now: float) -> list[Alarm]:
        """End an alarm on a person's word. If its condition still shows, it is raised anew."""
        point = self._find(name)
        stood = point.level or not point.acknowledged
        point.dismiss()
        return self._settle(name, now, "dismissed" if stood else None)

    def shelve(self, name: str, seconds: float, now: float) -> list[Alarm]:
        """Stop an alarm asking for attention for a time. `active` goes on following its condition."""
        longest_s = self._bench.alarms.max_shelve_s
        if not 0 < seconds <= longest_s:
            raise UserError(
                f"Cannot shelve for {seconds:g} s: choose more than 0 and at most {longest_s:g} s "
                "(alarms.max_shelve_s)"
            )
        point = self._find(name)
        point.acknowledged, point.shelved_until, point.shelf_left_s = True, now + seconds, seconds
        point.tripped = False
        return self._settle(name, now, "shelved")

    def unshelve(self, name: str, now: float) -> list[Alarm]:
        """End a shelf. An alarm that is still active needs acknowledging again."""
        point = self._find(name)
        if point.shelved_until is None:
            return self._settle(name, now)
        point.acknowledged, point.shelved_until = not (point.level or point.tripped), None
        return self._settle(name, now, "unshelved")

    def tick(self, now: float) -> list[Alarm]:
        """End the shelves that have run out, and apply settings that differ from the snapshot's."""
        changes = []
        for name, point in list(self._points.items()):
            if point.shelved_until is None:
                changes += self._settle(name, now)
            elif (left_s := point.shelved_until - now) <= 0:
                [alarm] = self.unshelve(name, now)
                alarm["expired"] = True
                self.stamp(alarm)
                changes.append(alarm)
            elif left_s > point.shelf_left_s + _CLOCK_SLACK_S:  # The clock was set back.
                point.shelved_until = now + point.shelf_left_s
                changes += self._settle(name, now, "shelved")
            else:
                point.shelf_left_s = min(left_s, point.shelf_left_s)
        return changes

    def standing(self) -> list[Alarm]:
        """The latest change of each alarm that is active, unacknowledged or shelved; the gravest first."""
        points = sorted(self._points.values(), key=lambda point: -point.level)
        return [point.last.copy() for point in points if point.last and point.state != "normal"]

    def of_motor(self) -> list[str]:
        """The alarms whose conditions say that the motor is not sound."""
        return [name for name, point in self._points.items() if point.condition and kind_of(name) in OF_MOTOR]

    def tripped(self) -> list[str]:
        """The alarms that hold the output line low."""
        return [name for name, point in self._points.items() if point.tripped]

    def stamp(self, alarm: Alarm) -> None:
        """Take the `id` and `capture` that the caller gave a change, for `standing` and later changes."""
        point = self._points.get(alarm["name"])
        if point:
            point.last = alarm.copy()

    def snapshot(self) -> dict[str, Any]:
        """All the state, as plain values. A board made from it carries on exactly."""
        points = {name: dataclasses.asdict(point) for name, point in self._points.items()}
        return {"points": points, "names": sorted(self._names), "sequence": self._sequence}

    def _weigh(self, name: str, reading: Reading, diagnosis: Diagnosis) -> None:
        point, kind = self._points.setdefault(name, Point()), kind_of(name)
        before, needs_turning = point.condition, kind in WHILE_TURNING
        blind = (
            needs_turning
            and before
            and not point.origin.can_be_checked(diagnosis, by_any_model=kind not in DAMAGE)
        )
        if blind and reading.raises < before:
            reading = reading._replace(keeps=None)
        duration_s = diagnosis["samples"] / diagnosis["rate_hz"]
        point.weigh(reading, duration_s, self._policy(name), self._bench.alarms.min_windows)
        if before and not point.condition:
            point.origin = Origin()
        elif needs_turning and reading.raises >= max(point.condition, WARNING):
            point.origin.note(reading, diagnosis, rose=point.condition > before)

    def _motor_is_in_alarm(self) -> bool:
        return any(point.condition and kind_of(name) in DAMAGE for name, point in self._points.items())

    def _find(self, name: str) -> Point:
        if name not in self._names and name not in self._points:
            names = ", ".join(sorted(self._names))
            raise UserError(f"Bench {self._bench.name!r} has no alarm named {name!r}: use one of {names}")
        return self._points.setdefault(name, Point())

    def _settle(self, name: str, now: float | None, action: str | None = None) -> list[Alarm]:
        """The one message for an operator's `action`, else for a change of level, if there is either."""
        point = self._points[name]
        moved = point.settle(self._policy(name))
        change = action or moved
        if point.idle:
            del self._points[name]
        if change is None:
            return []
        level: AlarmLevel = "danger" if point.level == DANGER else "warning"
        alarm = Alarm(
            type="alarm",
            version=VERSION,
            id=0,
            bench=self._bench.name,
            name=name,
            kind=kind_of(name),
            active=point.level > NORMAL,
            level=point.last["level"] if point.last and not point.level else level,
            state=point.state,
            change=change,
            detail=point.detail,
            sequence=self._sequence,
            shelved_until=point.shelved_until,
            capture=point.last["capture"] if point.last and change != "raised" else None,
        )
        if now is not None:
            alarm["time"] = now
            if change == "raised":
                alarm["since"] = now
            elif point.last and "since" in point.last:
                alarm["since"] = point.last["since"]
        point.last = alarm.copy()
        return [alarm]
