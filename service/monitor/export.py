"""History as rows for CSV files that spreadsheets open safely."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from ..messages import MotorRecord
from .history import HistoryReader
from .motors import EVERY_MOTOR, Timetable, span_of
from .series import COUNT, MAX, MEAN, MIN, unpack

_ALARM_COLUMNS = ("id", "bench", "name", "kind", "change", "active", "level", "state", "detail", "sequence")
_MOTOR_COLUMNS = ("id", "bench", "serial", "result")
_STATISTICS = {"mean": MEAN, "min": MIN, "max": MAX}


def as_text(value: object) -> object:
    """Text that a spreadsheet would run as a formula, behind an apostrophe. Anything else as it is."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def motor_rows(records: Iterable[MotorRecord]) -> Iterator[list[object]]:
    """A header, then each motor. Its `time` is when it started."""
    worst_keys = ("verdict", "severity", "health_index", "sensor", "part")
    yield ["time", "ended", *_MOTOR_COLUMNS, "reasons", "judged_s", *worst_keys, "alarms", "model"]
    for record in records:
        findings = record["findings"]
        cells = [
            *(record.get(column) for column in _MOTOR_COLUMNS),
            "; ".join(record["reasons"]),
            round(findings["judged_s"], 1),
            *map((findings["worst"] or {}).get, worst_keys),
            "; ".join(findings["alarms"]),
            record["model"],
        ]
        yield [_moment(record["started"]), _moment(record["ended"]), *map(as_text, cells)]


def alarm_rows(
    reader: HistoryReader, bench: str | None, start: float, end: float, serial: str | None
) -> Iterator[list[object]]:
    """A header, then each change of an alarm."""
    yield ["time", *_ALARM_COLUMNS, "shelved_until", "capture", "serial"]
    after_id = 0
    while alarms := reader.events(bench, after_id=after_id, start=start, end=end):
        for alarm in alarms:
            if serial in (None, alarm.get("serial")):
                cells = [as_text(alarm.get(column)) for column in _ALARM_COLUMNS]
                last = _moment(alarm["shelved_until"]), alarm["capture"], as_text(alarm.get("serial"))
                yield [_moment(alarm["time"]), *cells, *last]
        after_id = alarms[-1]["id"]


def trend_rows(
    reader: HistoryReader, bench: str | None, step_s: int, start: float, end: float, serial: str | None
) -> Iterator[list[object]]:
    """A header, then each summary of `step_s` seconds, or each window if that is 0."""
    chosen = [series for name, series in reader.series().items() if bench in (None, name)]
    names = list(dict.fromkeys(name for series in chosen for name in series))
    if step_s:
        statistics = (f"{name} {kind}" for name in names for kind in _STATISTICS)
        yield ["time", "bench", "windows", *statistics, "serial"]
    else:
        yield ["time", "bench", "sequence", "first_sample", "state", "quality", "verdict", *names, "serial"]

    records = reader.motors(bench, start=start, limit=EVERY_MOTOR)
    if spans := [span_of(record) for record in records if record["serial"] == serial]:
        start, end = max(start, min(spans)[0] - step_s), min(end, max(last for _, last in spans))
    motors = Timetable(records)
    for layout, time, data, *words in reader.rows(bench, step_s, start, end):
        serials = motors.serials(layout.bench, time, time + step_s)
        if serial is not None and serial not in serials:
            continue
        table = unpack([data], len(layout.series))
        if step_s:
            words.append(int(table[COUNT, 0]))
            table = table[list(_STATISTICS.values())]
        columns = dict(zip(layout.series, table.T.tolist(), strict=True))
        values = (value for name in names for value in columns.get(name) or [math.nan] * len(table))
        numbers = (None if math.isnan(value) else f"{value:.6g}" for value in values)
        yield [
            _moment(time),
            as_text(layout.bench),
            *map(as_text, words),
            *numbers,
            as_text("; ".join(serials)),
        ]


def _moment(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")
