"""Telling a table's time and counter columns from its channels."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import UserError
from .facts import words
from .rates import NO_RATE, Rate
from .roles import role_of
from .stored import SPECTRUM, Chunk, Column, Notes, Stored
from .timeline import PACE_SAMPLES, Pace, follow_time, measure_pace
from .units import parse_unit

_TIME_WORD = r"(time(stamps?)?|datetime|zeit|temps|tiempo|elapsed)"
_SURELY_TIME = re.compile(rf"((x|date|relative|rel|abs)_)?{_TIME_WORD}(_stamp|_time)?|x_value")
_PERHAPS_TIME = re.compile(rf"(.*_)?{_TIME_WORD}(_.*)?|t|ts")
_CLOCK_PART = re.compile(r"date|year|month|day|hours?|minutes?|(milli|micro|u_?)?seconds?")
_FREQUENCY = re.compile(r"freq(uency)?(_hz)?")
_POSIX_TIMES = (1e9, 4e9)


def separate_axes(stored: Stored, notes: Notes) -> Stored:
    """The file without its time and row-number columns, and with the rate and the gaps that they show."""
    longest = max(stored.columns, key=lambda column: column.samples or 0)
    table = [n for n, column in enumerate(stored.columns) if column.timebase == longest.timebase]
    if stored.timed or not (stored.tabular or any(_named_time(stored.columns[n]) for n in table)):
        return stored
    _, values = next(stored.read(table, 0))
    head = dict(zip(table, values[:, :PACE_SAMPLES], strict=True))
    columns = list(stored.columns)
    axes = _find_axes(columns, head, by_values=stored.tabular)
    if len(axes) == len(table):  # Nothing else is there to describe.
        return replace(stored, columns=tuple(columns))
    kept = [n for n in range(len(columns)) if n not in axes]
    axis, pace = _best_axis(columns, {n: head[n] for n in axes})
    if axis is not None and pace is not None:
        timed = pace.rate(_unit_s(columns[axis]))
        first = float(head[axis][0]) * (_unit_s(columns[axis]) or 1)
        started = first if _POSIX_TIMES[0] < first < _POSIX_TIMES[1] else columns[axis].started
        for n in table:
            columns[n] = replace(columns[n], rate=_reconcile(columns[n].rate, timed), started=started)

    def read(positions: Sequence[int], start: int) -> Iterator[Chunk]:
        wanted = [kept[position] for position in positions]
        if axis is None or pace is None or not head.keys() >= set(wanted):
            return stored.read(wanted, start)
        return follow_time(stored.read([*wanted, axis], 0), pace, notes)

    return replace(stored, columns=tuple(columns[n] for n in kept), read=read)


def _find_axes(columns: list[Column], head: dict[int, NDArray[Any]], *, by_values: bool) -> list[int]:
    """The positions of time and row numbers. Other columns that only count are given their role."""
    axes: list[int] = []
    for order, (n, values) in enumerate(head.items()):
        column, name = columns[n], words(columns[n].name)
        quantity = parse_unit(column.unit).quantity
        leading = order == len(axes)
        rising = by_values and _is_rising(values) and (leading or quantity != "acceleration")
        if rising and leading and (quantity == "frequency" or _FREQUENCY.fullmatch(name)):
            raise UserError(SPECTRUM)
        if _CLOCK_PART.fullmatch(name) and not (rising and leading):
            columns[n] = replace(column, role="clock")
        elif _named_time(column) or (rising and _PERHAPS_TIME.fullmatch(name)):
            columns[n] = replace(column, role="time")
            axes.append(n)
        elif rising and not role_of(column):  # A speed or a temperature may also climb throughout.
            columns[n] = replace(column, role="counter")
            if leading and (quantity == "" or not name):
                axes.append(n)
            # Hours, minutes and seconds stand still beside the fraction of a second that follows them.
            for before in reversed(list(head)[:order]):
                if columns[before].name or not _is_clock_part(head[before]):
                    break
                columns[before] = replace(columns[before], role="clock")
    return axes


def _best_axis(columns: list[Column], axes: dict[int, NDArray[Any]]) -> tuple[int | None, Pace | None]:
    """The column that tells most: one that gives a rate, then one named as time, then any."""
    paces = {}
    for n, values in axes.items():
        if columns[n].role == "time" and _is_rising(-values.astype(np.float64)):
            raise UserError("its time column runs backwards: sort the rows by time, earliest first")
        if pace := measure_pace(values):
            paces[n] = pace
    if not paces:
        return None, None
    best = max(paces, key=lambda n: (isinstance(paces[n].rate(_unit_s(columns[n])), Rate), columns[n].role))
    return best, paces[best]


def _reconcile(stated: Rate | str, timed: Rate | str) -> Rate | str:
    if isinstance(stated, str):
        return timed if stated == NO_RATE or isinstance(timed, Rate) else stated
    if isinstance(timed, str):
        return stated
    if not math.isclose(stated.hz, timed.hz, rel_tol=stated.tolerance + timed.tolerance + 1e-3):
        return f"it states a sample rate of {stated.hz:g} Hz, but its time column runs at {timed.hz:g} Hz"
    return min(stated, timed, key=lambda rate: max(rate.tolerance, 1e-5))


def _named_time(column: Column) -> bool:
    return _unit_s(column) is not None or bool(_SURELY_TIME.fullmatch(words(column.name)))


def _unit_s(column: Column) -> float | None:
    unit = parse_unit(column.unit)
    if unit.quantity != "time" and not _CLOCK_PART.fullmatch(words(column.name)):
        unit = parse_unit(column.name if len(column.name) > 1 else "")
    return unit.seconds


def _is_rising(values: NDArray[Any]) -> bool:
    """Whether the values climb, but for a rare wrap. Vibration falls as often as it rises."""
    start = values[:4096]
    if 50 * np.count_nonzero(start[1:] < start[:-1]) > len(values):
        return False
    steps = np.diff(values.astype(np.float64))
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if len(steps) < 8:
        return bool(rises == len(steps) > 1 and np.allclose(steps, steps[0], rtol=0.1, atol=0))
    return bool(rises >= 8 and rises >= 50 * falls)


def _is_clock_part(values: NDArray[Any]) -> bool:
    values = values[np.isfinite(values)]
    return bool((values % 1 == 0).all() and np.count_nonzero(np.diff(values)) <= 1 + len(values) // 100)
