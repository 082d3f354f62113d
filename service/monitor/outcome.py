"""Pass, fail or not judged: the one rule for a motor under test."""

from collections.abc import Iterator
from typing import NamedTuple

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...models.contracts import HEALTHY, UNKNOWN
from ...processing.health import WORKING
from ..messages import Alarm, MotorResult
from ..wording import alarm_words, duration_words, fault_words, speed_words, status_words
from .findings import MotorTally
from .policy import OF_MOTOR

EXIT_STATUS: dict[MotorResult, int] = {"pass": 0, "fail": 1, "not_judged": 3}
MAX_SERIAL = 100
BLINDING = ("signal", "sensor", "no_data", "unknown")
"""The kinds of alarm under which a motor cannot be judged."""
_TOLERATED = 0.1
"""The share of a test for which windows may be lost, a sensor be out, or a sign show."""
_SPEED_TOLERANCE = 0.06
"""It allows for the slip of an induction motor whose synchronous speed was given."""


class Outcome(NamedTuple):
    result: MotorResult
    reasons: list[str]


def checked_serial(serial: str) -> str:
    if not (0 < len(serial := serial.strip()) <= MAX_SERIAL and serial.isprintable()):
        raise UserError(f"A serial number is one line of 1 to {MAX_SERIAL} characters: give it again")
    return serial


def is_of_motor(alarm: Alarm) -> bool:
    """Whether an alarm says that the motor is bad, and not that it cannot be judged."""
    return alarm["kind"] in OF_MOTOR


def motor_alarms(findings: MotorTally) -> list[Alarm]:
    """Each alarm on the motor at its gravest: named faults first, then by level."""
    alarms = filter(is_of_motor, findings.alarms.values())
    return sorted(alarms, key=lambda alarm: (alarm["kind"] != "fault", alarm["level"] != "danger"))


def judge(findings: MotorTally, bench: Bench) -> Outcome:
    """Evidence of a fault fails a motor. It passes only if it was watched well enough to have shown one."""
    if faults := list(_faults(findings)):
        return Outcome("fail", faults)
    doubts = [*_blindness(findings, bench), *_missed_speeds(findings, bench)]
    signs_s = findings.judged_s - findings.severity_s.get("none", 0)
    if signs_s > _TOLERATED * findings.judged_s and findings.worst:
        sign = "".join(f": {reason}" for reason in findings.worst["reasons"][:1])
        doubts.append(
            f"a sign of a fault showed for {duration_words(signs_s)}, too weak or brief to fail{sign}"
        )
    return Outcome("not_judged", doubts) if doubts else Outcome("pass", [])


def _faults(findings: MotorTally) -> Iterator[str]:
    alarms = motor_alarms(findings)
    for alarm in alarms:
        yield f"{alarm_words(alarm)} ({alarm['level']}): {alarm['detail']}"
    # A short test may end before an alarm's delay does.
    grave_s = sum(findings.severity_s.get(severity, 0) for severity in ("warning", "danger"))
    if not alarms and findings.windows > 1 and grave_s > findings.judged_s / 2:
        named = {label: s for label, s in findings.verdict_s.items() if label not in (HEALTHY, UNKNOWN)}
        what = fault_words(max(named, key=named.__getitem__)) if named else "abnormal vibration"
        yield f"{what}, for {duration_words(grave_s)} of the {duration_words(findings.judged_s)} judged"


def _blindness(findings: MotorTally, bench: Bench) -> Iterator[str]:
    for alarm in findings.alarms.values():
        if alarm["kind"] in BLINDING:
            yield f"{alarm_words(alarm)}: {alarm['detail']}"
    for name, statuses in findings.sensor_s.items():
        bad = {status: s for status, s in statuses.items() if status not in (*WORKING, "settling")}
        if sum(bad.values()) > _TOLERATED * findings.judged_s and f"sensor:{name}" not in findings.alarms:
            status = status_words(max(bad, key=bad.__getitem__))
            yield f"channel {name} was unusable ({status}) for {duration_words(sum(bad.values()))}"
    checked, steady_s = duration_words(findings.checked_s), findings.state_s.get("steady", 0)
    if findings.checked_s < bench.required_s <= findings.judged_s:
        yield f"faults could be looked for in only {checked} of signal: see what was not checked"
    elif findings.checked_s < bench.required_s:
        why = {quality: s for quality, s in findings.quality_s.items() if quality != "ok"}
        cause = f" ({status_words(max(why, key=why.__getitem__))})" if why else ""
        yield f"only {checked} of signal could be judged{cause}, and a pass takes {bench.required_s:g} s"
    elif findings.checked_s < steady_s / 2:
        yield f"only {checked} of the {duration_words(steady_s)} at a steady speed could be judged"
    elif findings.checked_s - findings.uncovered_s < bench.required_s:
        yield "the model has no baseline for this speed and load: test where it was trained, or train it here"
    if findings.dropped > _TOLERATED * findings.windows:
        yield f"{findings.dropped} windows were lost"


def _missed_speeds(findings: MotorTally, bench: Bench) -> Iterator[str]:
    """Each required speed must be held. With none, `rpm` must be, where a tach or the like can deny it."""
    speeds = {float(rpm): seconds for rpm, seconds in findings.rpm_s.items()}
    for wanted in bench.required_rpm or ([bench.rpm] if bench.rpm else []):
        held_s = sum(s for rpm, s in speeds.items() if abs(rpm / wanted - 1) <= _SPEED_TOLERANCE)
        if held_s < bench.required_s <= findings.checked_s:
            held = f"{wanted:g} rpm was not held for {bench.required_s:g} s"
            yield f"{held}: the motor ran at about {speed_words(speeds)}"
