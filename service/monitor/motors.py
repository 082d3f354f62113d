"""Finding motors' records in the history."""

import bisect
import json
import math
import sqlite3
from collections.abc import Iterable

import msgpack

from ..messages import MotorRecord
from .vitals import read_vitals

EVERY_MOTOR = 2**62
"""A `limit` that leaves none out."""


def select_motors(
    connection: sqlite3.Connection,
    bench: str | None = None,
    *,
    serial: str | None = None,
    motor_id: int | None = None,
    before_id: float = math.inf,
    start: float = -math.inf,
    end: float = math.inf,
    limit: int = 1000,
) -> list[MotorRecord]:
    """The motors that were on a bench within the span, the newest first, with those that still are."""
    given = {"bench": bench, "serial": serial, "id": motor_id}
    equal = {key: value for key, value in given.items() if value is not None}
    rows = connection.execute(
        "SELECT data FROM motors WHERE id < :before AND ended >= :start AND started < :end "
        + "".join(f"AND {key} = :{key} " for key in equal)
        + "ORDER BY id DESC LIMIT :limit",
        {"before": before_id, "start": start, "end": end, "limit": limit, **equal},
    )
    records = [json.loads(data) for (data,) in rows]
    for state in read_vitals(connection)[0].states.values():
        running = msgpack.unpackb(state).get("motor")
        if (
            running
            and equal.items() <= running.items()
            and running["id"] < before_id
            and running["started"] < end
        ):
            records.append(running)
    return sorted(records, key=lambda record: -record["id"])[:limit]


def span_of(record: MotorRecord) -> tuple[float, float]:
    """The span of time that holds this motor's windows, and no other's."""
    findings = record["findings"]
    first, last = findings["first_time"] or record["started"], findings["last_time"] or record["started"]
    return first, last + 1e-6


class Timetable:
    """Which motor was on which bench when."""

    def __init__(self, records: Iterable[MotorRecord]) -> None:
        self._spans: dict[str, list[tuple[float, float, str]]] = {}
        for record in sorted(records, key=span_of):
            self._spans.setdefault(record["bench"], []).append((*span_of(record), record["serial"]))

    def serials(self, bench: str, start: float, end: float) -> list[str]:
        """Those that have a window from `start` to `end`, both included."""
        spans = self._spans.get(bench, [])
        first = bisect.bisect_right(spans, start, key=lambda span: span[1])
        return [span[2] for span in spans[first : bisect.bisect_right(spans, end, key=lambda span: span[0])]]
