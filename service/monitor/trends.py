"""A trend over any span, pieced together from windows and summaries."""

import functools
import json
import math
import sqlite3
from typing import Any, TypedDict

import numpy as np

from ...processing.signals import Floats
from .schema import SUMMARIES, TABLES
from .series import COUNT, MAX, MEAN, MIN, STORED, SeriesLayout, pool, statistics_of, unpack

_BATCH_ROWS = 500

Values = list[float | None]


class Series(TypedDict):
    """One quantity in each step; None where it had no value."""

    mean: Values
    min: Values
    max: Values


class Trend(TypedDict):
    """Plain values, fit for JSON. A step with no windows is left out."""

    step_s: float
    time: list[float]
    """When each step starts."""
    windows: list[int]
    series: dict[str, Series]


def select_layouts(connection: sqlite3.Connection, bench: str | None = None) -> list[SeriesLayout]:
    """A bench's layouts, or everyone's."""
    rows = connection.execute(
        "SELECT id, bench, series FROM layouts WHERE bench = coalesce(?, bench) ORDER BY bench, id", (bench,)
    )
    return [SeriesLayout(number, name, tuple(json.loads(series))) for number, name, series in rows]


def select_trend(
    connection: sqlite3.Connection, bench: str, start: float, end: float, points: int, *, exact: bool
) -> Trend:
    """Pool the coarsest table that resolves the step, and coarser ones where it has been thinned."""
    step_s = (end - start) / points
    source_s = max((size for size in SUMMARIES if size <= step_s), default=0)
    first = start
    if source_s:  # Steps of whole summaries, so that each holds equally many.
        start = math.floor(start / source_s) * source_s
        step_s = math.ceil((end - start) / points / source_s) * source_s
    layouts = select_layouts(connection, bench)
    names = list(dict.fromkeys(name for layout in layouts for name in layout.series))
    if not names:  # The bench's first window is not stored yet.
        return Trend(step_s=step_s, time=[], windows=[], series={})

    select = functools.partial(_select, connection, layouts, names)
    parts = (
        [select(*piece) for piece in _pieces(source_s, first, end)]
        if exact
        else [select(source_s, start, end)]
    )
    times, statistics = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    for size in SUMMARIES:
        if size > source_s:
            coarse = select(size, first if exact else start, end - size)
            times, statistics = _mend(times, statistics, *coarse, size)
    return pool_steps(names, times, statistics, start, step_s, points)


def pool_steps(
    names: list[str], times: Floats, statistics: Floats, start: float, step_s: float, points: int
) -> Trend:
    """The trend of rows of statistics, `(rows, 4, names)`."""
    if not len(times):
        return Trend(step_s=step_s, time=[], windows=[], series={})

    steps = np.minimum((times - start) // step_s, points - 1)
    order = np.argsort(steps, kind="stable")
    filled, firsts = np.unique(steps[order], return_index=True)
    pooled = np.concatenate([pool(statistics[rows].astype(float)) for rows in np.split(order, firsts[1:])])
    series = {
        name: Series(mean=_values(column[MEAN]), min=_values(column[MIN]), max=_values(column[MAX]))
        for name, column in zip(names, pooled.T, strict=True)
        if column[COUNT].any()
    }
    windows = pooled[:, COUNT, 0].astype(int).tolist()
    return Trend(step_s=step_s, time=(start + filled * step_s).tolist(), windows=windows, series=series)


def _pieces(size_s: int, start: float, end: float) -> list[tuple[int, float, float]]:
    """The span as whole rows of this step, with the ends that they leave made up of finer rows."""
    if not size_s:
        return [(0, start, end)]
    finer_s = max(size for size in TABLES if size < size_s)
    inner_start, inner_end = math.ceil(start / size_s) * size_s, math.floor(end / size_s) * size_s
    if inner_start >= inner_end:
        return _pieces(finer_s, start, end)
    return [
        *_pieces(finer_s, start, inner_start),
        (size_s, inner_start, inner_end),
        *_pieces(finer_s, inner_end, end),
    ]


def _select(
    connection: sqlite3.Connection,
    layouts: list[SeriesLayout],
    names: list[str],
    size_s: int,
    start: float,
    end: float,
) -> tuple[Floats, Floats]:
    """The times, `(rows,)`, and statistics, `(rows, 4, names)`, of one table's rows."""
    rows = connection.execute(
        f"SELECT time, layout, data FROM {TABLES[size_s]} "
        f"WHERE time >= ? AND time < ? AND layout IN ({','.join(str(layout.id) for layout in layouts)})",
        (start, end),
    ).fetchall()
    # At the stored precision, and filled in batches: a long span would cost the page tens of megabytes.
    statistics: Any = np.full((len(rows), 4, len(names)), np.nan, STORED)
    statistics[:, COUNT] = 0
    owners = np.array([row[1] for row in rows])
    for layout in layouts:
        own, width = np.flatnonzero(owners == layout.id), len(layout.series)
        columns = np.array([names.index(name) for name in layout.series])
        for batch in np.array_split(own, 1 + len(own) // _BATCH_ROWS):
            data = [rows[index][2] for index in batch.tolist()]
            found = unpack(data, 4, width) if size_s else statistics_of(unpack(data, width))
            statistics[np.ix_(batch, np.arange(4), columns)] = found
    return np.array([row[0] for row in rows], float), statistics


def _mend(
    times: Floats, statistics: Floats, coarse_times: Floats, coarse: Floats, size_s: int
) -> tuple[Floats, Floats]:
    """Take the coarse rows wherever they hold more windows than the finer ones still do."""
    spans, span_of = np.unique(np.concatenate([times, coarse_times]) // size_s, return_inverse=True)
    windows = np.concatenate([-statistics[:, COUNT, 0], coarse[:, COUNT, 0]])
    thinned = (np.bincount(span_of, windows, len(spans)) > 0)[span_of]
    fine, taken = ~thinned[: len(times)], thinned[len(times) :]
    if not taken.any():
        return times, statistics
    return np.concatenate([times[fine], coarse_times[taken]]), np.concatenate(
        [statistics[fine], coarse[taken]]
    )


def _values(column: Floats) -> Values:
    """Rounded to the digits that were stored."""
    return [None if math.isnan(value) else float(f"{value:.6g}") for value in column.tolist()]
