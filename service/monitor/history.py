"""Reading history, from any process, whether or not the daemon runs."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...configs.errors import UserError
from ..messages import Alarm, MotorRecord
from .damage import decoding_rows, noticing_damage
from .motors import select_motors, span_of
from .schema import FILE_NAME, TABLES, file_uri, version_of
from .trends import Trend, select_layouts, select_trend
from .waterfall import Waterfall, select_waterfall

MAX_POINTS = 10_000
FOREVER = 1e15
_MAX_ID = 2**63 - 1
_PAGE_ROWS = 2000


def select_events(
    connection: sqlite3.Connection,
    bench: str | None = None,
    *,
    after_id: int = 0,
    before_id: int = _MAX_ID,
    start: float = -FOREVER,
    end: float = FOREVER,
    kinds: Collection[str] | None = None,
    limit: int = 1000,
    newest_first: bool = False,
) -> list[Alarm]:
    """Alarm events in order of id, which is the order in which they happened whatever the clock did."""
    after_id, before_id, limit = (min(max(number, 0), _MAX_ID) for number in (after_id, before_id, limit))
    rows = connection.execute(
        "SELECT data FROM alarms WHERE id > :after AND id < :before AND time >= :start AND time < :end "
        + ("" if bench is None else "AND bench = :bench ")
        + (
            ""
            if kinds is None
            else "AND json_extract(data, '$.kind') IN (SELECT value FROM json_each(:kinds)) "
        )
        + f"ORDER BY id {'DESC' if newest_first else 'ASC'} LIMIT :limit",
        {"after": after_id, "before": before_id, "start": start, "end": end, "bench": bench, "limit": limit}
        | {"kinds": json.dumps(list(kinds or ()))},
    )
    return [json.loads(data) for (data,) in rows]


class HistoryReader:
    """Read-only access to a data folder, from any thread. Times are Unix seconds, and spans exclude `end`.

    It holds nothing open between calls, so it never holds up the daemon. A folder with no history yet reads
    as empty; a damaged or newer database raises `UserError`.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder.absolute() / FILE_NAME

    def series(self) -> dict[str, list[str]]:
        """Each bench that has trends, and the names of its series."""
        names: dict[str, dict[str, None]] = {}
        with self._connect() as connection:
            for layout in select_layouts(connection) if connection else ():
                names.setdefault(layout.bench, {}).update(dict.fromkeys(layout.series))
        return {bench: list(series) for bench, series in names.items()}

    def trend(self, bench: str, start: float, end: float, points: int = 500, *, exact: bool = False) -> Trend:
        """The span in at most `points` equal steps, each from the finest record that is still kept.

        The steps at its ends may take in a little from beyond them, unless it must be `exact`.
        """
        if not (-FOREVER <= start < end <= FOREVER and 1 <= points <= MAX_POINTS):
            raise UserError(f"A trend needs a start before its end, and from 1 to {MAX_POINTS} points")
        with self._connect() as connection:
            if connection:
                return select_trend(connection, bench, start, end, points, exact=exact)
        return Trend(step_s=(end - start) / points, time=[], windows=[], series={})

    def events(self, bench: str | None = None, **filters: Any) -> list[Alarm]:
        """Alarm events, with the filters of `select_events`."""
        with self._connect() as connection:
            return select_events(connection, bench, **filters) if connection else []

    def waterfall(self, bench: str, start: float, end: float, rows: int = 200) -> Waterfall | None:
        """At most `rows` order spectra from the span, or None if it has none."""
        with self._connect(since_version=2) as connection:
            return select_waterfall(connection, bench, start, end, max(rows, 1)) if connection else None

    def motors(self, bench: str | None = None, **filters: Any) -> list[MotorRecord]:
        """Motors' records, with the filters of `select_motors`."""
        with self._connect(since_version=2) as connection:
            return select_motors(connection, bench, **filters) if connection else []

    def motor_events(self, record: MotorRecord) -> list[Alarm]:
        ids = {"after_id": record["after_alarm_id"], "before_id": record["last_alarm_id"] + 1}
        return self.events(record["bench"], **ids, limit=_MAX_ID)

    def motor_trend(self, record: MotorRecord, points: int = 500) -> Trend:
        return self.trend(record["bench"], *span_of(record), points, exact=True)

    def motor_waterfall(self, record: MotorRecord, rows: int = 200) -> Waterfall | None:
        return self.waterfall(record["bench"], *span_of(record), rows)

    def thinned(self, step_s: int, start: float) -> bool:
        """Whether the rows of a step (0 for windows) have been thinned up to a time after `start`."""
        with self._connect() as connection:
            query = f"SELECT id > 1 AND time > ? FROM {TABLES[step_s]} ORDER BY id LIMIT 1"
            return connection is not None and connection.execute(query, (start,)).fetchone() == (1,)

    def rows(self, bench: str | None, step_s: int, start: float, end: float) -> Iterator[tuple[Any, ...]]:
        """A table's rows in time order as `(layout, time, data, ...)`; a `step_s` of 0 gives the windows.

        Rows are fetched a page at a time, so that a slow consumer holds no transaction open.
        """
        table = TABLES[step_s]
        words = "" if step_s else ", sequence, first_sample, state, quality, verdict"
        position = start, -_MAX_ID, 0
        while True:
            with self._connect() as connection:
                if not connection:
                    return
                layouts = {layout.id: layout for layout in select_layouts(connection, bench)}
                page = connection.execute(
                    f"SELECT time, layout, id, data{words} FROM {table} WHERE (time, layout, id) > (?, ?, ?) "
                    f"AND time < ? AND layout IN ({','.join(map(str, layouts))}) "
                    f"ORDER BY time, layout, id LIMIT {_PAGE_ROWS}",
                    (*position, end),
                ).fetchall()
            yield from ((layouts[layout], time, *rest) for time, layout, _, *rest in page)
            if len(page) < _PAGE_ROWS:
                return
            position = page[-1][:3]

    @contextlib.contextmanager
    def _connect(self, since_version: int = 1) -> Iterator[sqlite3.Connection | None]:
        """One read transaction, or None while the tables of that version are not there."""
        if not self.path.exists():
            yield None
            return
        # Sharing the file takes a log beside it. In a read-only copy, there is none and can be none.
        archived = not os.access(self.path.parent, os.W_OK) and not Path(f"{self.path}-wal").exists()
        uri = f"{file_uri(self.path)}?{'immutable=1' if archived else 'mode=ro'}"
        try:
            with (
                noticing_damage(self.path),
                decoding_rows(self.path),
                contextlib.closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection,
            ):
                connection.execute("BEGIN")
                yield connection if version_of(connection, self.path) >= since_version else None
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot read {self.path} ({error}). Check its permissions and the disk."
            ) from None
