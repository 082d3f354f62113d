"""The messages that users get: as msgpack from the daemon, and as JSON lines from commands."""

from typing import Any, Literal, NotRequired, TypedDict

VERSION = 1

OperatingState = Literal["stopped", "changing", "steady"]
SourceState = Literal["starting", "running", "lost", "ended"]
Severity = Literal["none", "watch", "warning", "danger"]
MotorResult = Literal["pass", "fail", "not_judged"]
AlarmLevel = Literal["warning", "danger"]
AlarmKind = Literal[
    "fault", "departure", "unknown", "velocity", "level", "signal", "sensor", "no_data", "storage", "output"
]
AlarmState = Literal["normal", "unacknowledged", "acknowledged", "returned", "shelved"]


class Sensor(TypedDict):
    """One channel's health and overall levels. A level is None where the signal gives none."""

    name: str
    status: str
    rms_g: float | None
    peak_g: float | None
    kurtosis: float | None
    velocity_mm_s: float | None
    zone: str | None
    quantity: NotRequired[str]
    unit: NotRequired[str]
    value: NotRequired[float | None]
    """A current's RMS, or the mean of a torque or a temperature. Version 1 captures lack these three."""


class Growth(TypedDict):
    """A change that is under way. Times are running time, but for `since`."""

    since: float | None
    for_s: float
    per_hour: float | None
    left_s: list[float] | None
    """The soonest and the latest that danger is due, while a trend holds."""


class BaselineState(TypedDict):
    """The baseline at a window's operating point, and how many points have one."""

    state: Literal["none", "learning", "held", "learned", "trained"]
    points: int


class BaselinePoint(TypedDict):
    """One operating point of a baseline."""

    speed_rpm: list[float]
    load: list[float] | None
    seconds: float | None
    """For how long it has been learned. None in a trained model."""
    usable: bool
    fixed: bool


class AcceptedBaseline(TypedDict):
    model: str
    path: str
    """Where the daemon saved it."""


class Diagnosis(TypedDict):
    """What one window says about the motor."""

    type: Literal["diagnosis"]
    version: int
    bench: str
    sequence: int
    first_sample: int
    samples: int
    rate_hz: float
    after_gap: bool
    speed_rpm: float
    speed_source: str
    load: float | None
    state: OperatingState
    quality: str
    sensors: list[Sensor]
    beliefs: dict[str, float]
    unassigned: float
    verdict: str
    severity: Severity | None
    """None where nothing can be judged."""
    health_index: NotRequired[float | None]
    sudden: NotRequired[bool]
    growth: NotRequired[Growth | None]
    baseline: NotRequired[BaselineState]
    """Version 1 captures lack these four."""
    sensor: str | None
    """The channel that shows the fault, where one does."""
    part: str | None
    """The bearing or phase that has it."""
    checked: list[str]
    """The faults that could be looked for."""
    unchecked: list[str]
    """What could not be checked, in words."""
    departure: float | None
    reasons: list[str]
    rules: list[str]
    model: str
    serial: NotRequired[str | None]
    """From the daemon: of the motor that is on the bench."""
    run: NotRequired[str]
    time: NotRequired[float]
    file: NotRequired[str]


class Alarm(TypedDict):
    """An alarm as it stands after a change."""

    type: Literal["alarm"]
    version: int
    id: int
    bench: str
    name: str
    kind: AlarmKind
    active: bool
    level: AlarmLevel
    state: AlarmState
    change: str
    detail: str
    sequence: int
    shelved_until: float | None
    capture: str | None
    since: NotRequired[float]
    """When it was raised."""
    expired: NotRequired[bool]
    """On an "unshelved" change that no person made."""
    serial: NotRequired[str | None]
    time: NotRequired[float]
    file: NotRequired[str]


class Gap(TypedDict):
    """Samples that the source did not deliver."""

    first_sample: int
    samples: int


class LastMotor(TypedDict):
    """The motor that last ended on a bench."""

    id: int
    serial: str
    result: MotorResult


class OutputStatus(TypedDict):
    """A bench's output line. `high` and `watchdog` are None while it cannot be driven."""

    line: str
    high: bool | None
    reason: str | None
    """Why the bench may not run."""
    watchdog: bool | None


class Status(TypedDict):
    """One bench's whole state, sent each second as the heartbeat."""

    type: Literal["status"]
    version: int
    bench: str
    run: str
    time: float
    source: str
    source_state: SourceState
    problem: str | None
    rate_hz: float | None
    channels: list[str]
    model: str
    state: OperatingState | None
    speed_rpm: float | None
    verdict: str
    severity: Severity | None
    health_index: float | None
    growth: Growth | None
    baseline: BaselineState | None
    coverage: list[BaselinePoint]
    serial: str | None
    last_motor: LastMotor | None
    output: NotRequired[OutputStatus]
    data_age_s: float | None
    stale: bool
    latency_s: float | None
    produced: int
    diagnosed: int
    dropped: int
    queued: int
    set_aside: int
    gaps: int
    last_gap: Gap | None
    rejected: int
    workers: int
    alarms: list[Alarm]
    last_alarm_id: int


class MotorRecord(TypedDict):
    """One motor's stay on a bench. `ended` and `result` are None while it lasts."""

    id: int
    bench: str
    serial: str
    started: float
    ended: float | None
    result: MotorResult | None
    reasons: list[str]
    findings: dict[str, Any]
    """The fields of `monitor.findings.MotorTally`."""
    standing: list[Alarm]
    """The alarms that stood at its end."""
    model: str
    settings: dict[str, Any]
    after_alarm_id: int
    last_alarm_id: int
    """Its events are the bench's own, after the one id and up to the other."""


class RawWindow(TypedDict):
    """A window's samples, as the daemon gives them on request."""

    diagnosis: Diagnosis
    channels: list[str]
    signal: bytes
    """Little-endian float32 in each channel's unit, one channel after another."""
    turns: int
    edges: list[float]
    """Sample positions at equal steps of shaft angle, from the first turn's start to the last one's end."""


Message = Diagnosis | Alarm | Status

STALE_STATUS: dict[str, object] = {"stale": True, "verdict": "unknown"} | dict.fromkeys(
    ("state", "speed_rpm", "severity", "health_index", "growth", "baseline")
)
"""What a client lays over a bench's last status once the daemon is silent."""


def verdict_text(message: Diagnosis | Status) -> str:
    """The verdict as people see it. A clean window is "No fault found" until a baseline can vouch for it."""
    clean = message["verdict"] == "unknown" and message["severity"] == "none"
    return "No fault found" if clean else message["verdict"]


def topic(kind: str, bench: str | None = None) -> bytes:
    """The first frame of a published message or, with no bench, the prefix of every bench's."""
    return (f"{kind}/" if bench is None else f"{kind}/{bench}/").encode()
