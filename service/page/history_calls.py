"""The calls that read history. They work while the daemon is silent."""

import time
from typing import Any, get_args

from ..messages import Alarm, AlarmKind, MotorRecord
from . import queries, reporting
from .access import Refused
from .backend import Backend

WATERFALL_ROWS = 120
MARKED_MOTORS = 30
"""The marks of more would hide a trend, so it then has none."""
_MONITORING = {"signal", "sensor", "no_data", "storage", "output"}
_KINDS = {None: None, "monitoring": _MONITORING, "motor": set(get_args(AlarmKind)) - _MONITORING}


def trend(backend: Backend, query: queries.Trend) -> dict[str, Any]:
    start, end = _span(query)
    bench = backend.bench(query).name
    found = backend.history.trend(bench, start, end, query.points)
    within = backend.history.motors(bench, start=start, end=end, limit=MARKED_MOTORS + 1)
    marked = within if len(within) <= MARKED_MOTORS else []
    motors = [
        {"serial": each["serial"], "started": each["started"], "ended": each["ended"]} for each in marked
    ]
    return {"start": start, "end": end, "motors": motors, **found}


def waterfall(backend: Backend, query: queries.Waterfall) -> dict[str, Any] | None:
    import numpy as np

    start, end = _span(query)
    found = backend.history.waterfall(backend.bench(query).name, start, end, WATERFALL_ROWS)
    if found is None:
        return None
    channel = query.channel if query.channel in found.channels else found.channels[0]
    heights = (found.envelope if query.envelope else found.amplitude)[:, found.channels.index(channel)]
    return {
        "start": start,
        "end": end,
        "channel": channel,
        "channels": found.channels,
        "time": found.time.tolist(),
        "speed_rpm": found.speed_rpm.round(1).tolist(),
        "orders": found.orders.round(3).tolist(),
        "db": np.rint(20 * np.log10(heights)).astype(int).tolist(),
    }


def events(backend: Backend, query: queries.Events) -> list[Alarm]:
    bench = None if query.bench is None else backend.bench(query).name
    return backend.history.events(
        bench, before_id=query.before_id, kinds=_KINDS[query.about], limit=query.limit, newest_first=True
    )


def motors(backend: Backend, query: queries.Motors) -> list[MotorRecord]:
    bench = None if query.bench is None else backend.bench(query).name
    return backend.history.motors(bench, serial=query.serial, before_id=query.before_id, limit=query.limit)


def report(backend: Backend, query: queries.Report) -> bytes:
    """Of a motor, or else of a span."""
    folder = backend.settings.storage.folder
    if query.motor is None:
        return reporting.of_span(folder, backend.bench(query), _span(query))
    if not (records := backend.history.motors(motor_id=query.motor, limit=1)):
        raise Refused(404, "History holds no such motor: it may have aged out")
    return reporting.of_motor(folder, records[0])


def _span(query: queries.Span) -> tuple[float, float]:
    end = time.time() if query.end is None else query.end
    return end - query.seconds, end
