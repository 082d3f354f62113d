"""A report's contents from the daemon's history."""

from ...configs.bench import Bench
from ...configs.errors import UserError
from ..messages import MotorRecord
from ..monitor.findings import MotorTally
from ..monitor.history import HistoryReader
from ..monitor.motors import EVERY_MOTOR, span_of
from ..monitor.outcome import Outcome
from ..monitor.trends import Trend
from ..monitor.waterfall import Waterfall
from .contents import TREND_POINTS, WATERFALL_ROWS, Report

MAX_EVENTS = 50_000
_EARLIER_EVENTS = 10_000
"""How far back to look for the alarms that stood at a span's start."""


def motor_report(reader: HistoryReader, record: MotorRecord) -> Report:
    findings = MotorTally(**record["findings"])
    events = reader.motor_events(record)
    # Ending a motor closes its alarms, which says nothing of the motor.
    closing = {alarm["name"]: alarm["id"] for alarm in record["standing"]}
    return Report(
        record["bench"],
        record["serial"],
        *span_of(record),
        reader.motor_trend(record, TREND_POINTS),
        reader.motor_waterfall(record, WATERFALL_ROWS),
        [event for event in events if event["id"] <= closing.get(event["name"], event["id"])],
        record["settings"],
        record["model"],
        Outcome(record["result"], record["reasons"]) if record["result"] else None,
        findings,
        reference=_last_good_motor(reader, record),
    )


def _last_good_motor(reader: HistoryReader, record: MotorRecord) -> tuple[str, Waterfall] | None:
    earlier = reader.motors(record["bench"], before_id=record["id"], limit=20)
    good = next((motor for motor in earlier if motor["result"] == "pass"), None)
    spectra = reader.motor_waterfall(good) if good else None
    return (f"motor {good['serial']}, the last to pass on this bench", spectra) if good and spectra else None


def span_report(
    reader: HistoryReader, name: str, start: float, end: float, bench: Bench | None = None
) -> Report:
    """The span is narrowed to what history holds of it. `bench` gives the settings to show."""
    start, end, trend = _narrowed(reader, name, start, end)
    events = reader.events(name, start=start, end=end, limit=MAX_EVENTS + 1)
    if len(events) > MAX_EVENTS:
        raise UserError(f"The span holds over {MAX_EVENTS} alarm events: report on a shorter one")
    earlier = reader.events(name, end=start, newest_first=True, limit=_EARLIER_EVENTS)
    stood = [alarm for alarm in {event["name"]: event for event in earlier[::-1]}.values() if alarm["active"]]
    motors = reader.motors(name, start=start, end=end, limit=EVERY_MOTOR)[::-1]
    return Report(
        name,
        None,
        start,
        end,
        trend,
        reader.waterfall(name, start, end, WATERFALL_ROWS),
        stood + events,
        bench.model_dump(mode="json", exclude_unset=True) if bench else {},
        ", ".join(dict.fromkeys(motor["model"] for motor in motors if motor["model"])),
        motors=motors,
    )


def _narrowed(reader: HistoryReader, name: str, start: float, end: float) -> tuple[float, float, Trend]:
    """Each trend shows to within a step where the windows lie, so close in while that loses none."""
    trend = reader.trend(name, start, end, TREND_POINTS, exact=True)
    if not trend["time"]:
        raise UserError(f"The history of {name} holds nothing in that span: widen --since and --until")
    while True:
        first, last = max(start, trend["time"][0]), min(end, trend["time"][-1] + trend["step_s"])
        if not 1 < last - first < 0.9 * (end - start):
            return start, end, trend
        closer = reader.trend(name, first, last, TREND_POINTS, exact=True)
        if sum(closer["windows"]) < 0.99 * sum(trend["windows"]):
            return start, end, trend
        start, end, trend = first, last, closer
