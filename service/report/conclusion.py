"""The head of a report, in plain words: what, where, how bad, since when, what next, what was not checked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..messages import Alarm, Diagnosis
from ..monitor.outcome import BLINDING, is_of_motor
from ..monitor.series import SEVERITIES
from ..wording import alarm_words, duration_words, fault_words, sentence
from .contents import Report

_REMEDIES = {
    "bearing": "replace the bearing, and look for the cause: lubrication, fit, load or shaft currents",
    "unbalance": "look for loose or lost parts, and balance the rotor with its coupling",
    "misalignment": "check the alignment, the coupling and the feet",
    "eccentricity": "measure the air gap, and check the shaft and the bearing seats",
    "stator_winding": "check the supply's balance, and surge-test the winding before it runs again",
    "broken_bar": "inspect the rotor's bars and end rings",
    "demagnetisation": "measure the back-EMF, and compare it with the type's",
}
_MEANINGS = {
    "none": "nothing abnormal",
    "watch": "a slight sign, worth watching",
    "warning": "a clear fault, not yet at the level at which a bench is stopped",
    "danger": "severe enough to stop the bench",
}


class Conclusion(NamedTuple):
    tone: str
    """"good", "bad" or "unsure"."""
    headline: str
    answers: dict[str, str]


def conclude(report: Report) -> Conclusion:
    alarms, worst = report.raised, report.findings.worst if report.findings else None
    result = report.outcome.result if report.outcome else None
    faults = [alarm["name"].removeprefix("fault:") for alarm in alarms if alarm["kind"] == "fault"]
    if not faults and worst and result == "fail" and worst["verdict"] not in ("healthy", "unknown"):
        faults = [worst["verdict"]]
    reasons = (
        report.outcome.reasons if report.outcome else [f"{alarm_words(a)}: {a['detail']}" for a in alarms]
    )
    unchecked = sentence("; ".join(dict.fromkeys(_unchecked(report))) or "faults that this model cannot name")
    if alarms or result == "fail":
        what = " and ".join(map(fault_words, faults[:2])) or "".join(map(alarm_words, alarms[:1]))
        found = [alarm_words(alarm) for alarm in alarms] or reasons
        evidence = [alarm["detail"] for alarm in alarms] or (worst["reasons"] if worst else [])
        heading = "Fail" if result else "Fault found" if report.serial or _stands(report) else "Past fault"
        answers = {
            "What": " ".join(map(sentence, found[:5])),
            "Where": _where([e for e in report.events if e["active"] and is_of_motor(e)], worst),
            "How bad": _how_bad(report, alarms),
            "Since when": _since(report),
            "What to do next": _next_steps(report, faults),
            "Not checked": unchecked,
            "Evidence": " ".join(map(sentence, evidence[:4] or reasons[:1])),
        }
        return Conclusion("bad", f"{heading}: {what or 'abnormal vibration'}", answers)
    blind = [alarm for alarm in report.standing if alarm["kind"] in BLINDING]
    if result == "not_judged" or (result is None and (blind or not _judged_steps(report))):
        reasons = (
            reasons or [f"{alarm_words(a)}: {a['detail']}" for a in blind] or ["no signal could be judged"]
        )
        answers = {
            "What": " ".join(map(sentence, reasons[:5])),
            "What to do next": "Put right what is named above, or have an engineer look at the spectra. "
            "Then run the test again: this is no pass.",
        }
        return Conclusion("unsure", "Not judged", answers | {"Not checked": unchecked})
    heading = (
        "Pass: no fault found" if result else "No fault found so far" if report.serial else "No fault found"
    )
    answers = {
        "What": "No sign of a fault lasted long enough to raise an alarm.",
        "How bad": _how_bad(report, []),
        "What to do next": "Nothing, unless what was not checked matters for this motor.",
    }
    return Conclusion("good", heading, answers | {"Not checked": unchecked})


def _judged_steps(report: Report) -> int:
    """History of version 1 has no severity."""
    return len(report.values("severity")) or sum(value > 0 for _, value in report.values("belief:healthy"))


def _stands(report: Report) -> bool:
    return any(map(is_of_motor, report.standing))


def _where(alarms: list[Alarm], worst: Diagnosis | None) -> str:
    parts = [part] if worst and (part := worst.get("part")) else []
    sensors = dict.fromkeys([sensor] if worst and (sensor := worst.get("sensor")) else [])
    sensors |= dict.fromkeys(
        a["name"].partition(":")[2] for a in alarms if a["kind"] in ("velocity", "level")
    )
    serials = dict.fromkeys(serial for alarm in alarms if not worst and (serial := alarm.get("serial")))
    places = [
        f"{heading} {', '.join(list(names)[:10])}"
        for heading, names in (("motor", serials), ("part", parts), ("seen on channel", sensors))
        if names
    ]
    return sentence("; ".join(places) or ("no one channel or part stands out" if worst else "not recorded"))


def _how_bad(report: Report, alarms: list[Alarm]) -> str:
    ranks = [round(value) for _, value in report.values("severity")]
    severity = SEVERITIES[max([0, *ranks, *(SEVERITIES.index(alarm["level"]) for alarm in alarms)])]
    if alarms or severity == "none":
        lines = [f"{severity}: {_MEANINGS[severity]}" if alarms else _MEANINGS[severity]]
    else:
        lines = [f"{severity} at worst, with no alarm"]
    if index := report.values("health_index"):
        lines.append(
            f"the health index reached {max(value for _, value in index):.2f} (0 is as new, 1 is danger)"
        )
    velocities = [
        (value, name.partition(":")[2])
        for name in report.trend["series"]
        if name.startswith("velocity_mm_s:")
        for _, value in report.values(name)
    ]
    if velocities:
        lines.append("the highest vibration was {:.2g} mm/s, on channel {}".format(*max(velocities)))
    if alarms and _stands(report) and (left_s := _growth(report).get("left_s")):
        low, high = map(duration_words, left_s)
        lines.append(f"if it goes on growing like this, danger is {low} to {high} of running away")
    if alarms and not _stands(report):
        lines.append("no alarm on the motor stood at the end")
    return " ".join(map(sentence, lines))


def _growth(report: Report) -> dict[str, Any]:
    last: Any = report.findings.last if report.findings else None
    return (last or {}).get("growth") or {}


def _since(report: Report) -> str:
    severities = report.values("severity")
    first = next((alarm for alarm in report.events if alarm["active"] and is_of_motor(alarm)), None)
    raised = first.get("since", first.get("time")) if first else None
    lines = []
    if severities and (severities[0][1] or (raised is not None and raised < report.start)):
        lines.append("it was there from the start")
    elif (began := _growth(report).get("since")) and report.by_clock:
        lines.append(f"the change began about {report.moment(began)}")
    elif for_s := _growth(report).get("for_s"):
        lines.append(f"the change began about {duration_words(for_s)} of running before the end")
    if raised is not None:
        lines.append(f"the first alarm came {'at ' * report.by_clock}{report.moment(raised)}")
    danger = next(
        (a for a in report.events if a["active"] and is_of_motor(a) and a["level"] == "danger"), first
    )
    if danger is not first and danger and "time" in danger:
        lines.append(f"it reached danger {'at ' * report.by_clock}{report.moment(danger['time'])}")
    return " ".join(map(sentence, lines or ["it showed during the test"]))


def _next_steps(report: Report, faults: list[str]) -> str:
    steps = ["do not release this motor"] if report.outcome else []
    if any(alarm["level"] == "danger" and is_of_motor(alarm) for alarm in report.standing):
        steps.append("do not run it further")
    kinds = ("bearing" if fault.startswith("bearing_") else fault for fault in faults)
    remedies = list(dict.fromkeys(_REMEDIES[kind] for kind in kinds if kind in _REMEDIES))
    steps += remedies or ["check the mounting and the coupling, and have an engineer read the spectra below"]
    return " ".join(map(sentence, steps))


def _unchecked(report: Report) -> Iterator[str]:
    yield from report.findings.unchecked if report.findings else ()
    blind = (alarm for alarm in report.events if alarm["active"] and alarm["kind"] in BLINDING)
    yield from (f"the times with {alarm_words(alarm)}" for alarm in blind)
    if report.findings:
        return
    judged_s = _judged_steps(report) * report.trend["step_s"]
    if report.trend["step_s"] > 10 and judged_s < 0.95 * (span_s := report.end - report.start):
        yield f"{duration_words(span_s - judged_s)} in which the motor stood or was not watched"
    yield "faults that the bench's model cannot name, which its live page lists"
