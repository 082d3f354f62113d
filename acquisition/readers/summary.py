"""What a file holds and how it would be read, found in one pass at any sample rate."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...configs.bench import SignalOptions
from ...configs.errors import UserError
from ...processing.signals import Floats
from .formats import Reader, explained, open_stored, without_blanks
from .rates import Rate
from .recording import stated_speed
from .roles import TIMELIKE
from .selection import Selection, select
from .stored import Notes, Stored
from .units import Unit, parse_unit

EXCERPT_VALUES = 1 << 21


@dataclass(frozen=True)
class ChannelSummary:
    """One channel. Levels are in `unit`, and None if it has no finite sample."""

    position: int
    name: str
    use: str
    """Its quantity, "tach", "speed" or "load", or why it is left out."""
    left_out: bool
    unit: str
    stored_unit: str
    mean: float | None
    rms: float | None
    """With the mean removed."""
    peak: float | None
    """The furthest from the mean."""


@dataclass(frozen=True)
class Summary:
    format: str
    rate: Rate | None
    samples: int
    gaps: int
    speed_rpm: float | None
    measures_speed: bool
    """Whether a tach or a speed channel is read."""
    channels: list[ChannelSummary]
    notes: list[str]
    missing: list[str]
    """What a diagnosis still needs, each with the option to pass."""
    excerpt: dict[int, Floats]
    """By position, the longest stretch without a gap near the start, in each channel's `unit`."""
    tach: int | None
    """The tach's position."""
    ppr: int | None
    started: float | None

    @property
    def duration_s(self) -> float | None:
        return self.samples / self.rate.hz if self.rate else None


class _Levels:
    """Running levels of several channels. Sums are taken about a first mean, so an offset costs no digits."""

    def __init__(self, channels: int) -> None:
        self.count, self._origin, self._sum, self._squares = np.zeros((4, channels))
        self._low, self._high = np.full((2, channels), np.nan)

    def add(self, values: NDArray[Any]) -> None:
        values = values.astype(np.float64, order="C")
        finite = np.isfinite(values)
        values[~finite] = np.nan
        counts = finite.sum(axis=1)
        if not self.count.all():
            self._origin = np.where(
                self.count > 0, self._origin, np.nansum(values, 1) / np.maximum(counts, 1)
            )
        self._low = np.fmin(self._low, np.fmin.reduce(values, axis=1))
        self._high = np.fmax(self._high, np.fmax.reduce(values, axis=1))
        values -= self._origin[:, None]
        values[~finite] = 0
        self.count += counts
        self._sum += values.sum(axis=1)
        self._squares += np.einsum("ij,ij->i", values, values)

    def of(self, row: int, factor: float = 1.0, offset: float = 0.0) -> list[float | None]:
        """The mean, RMS and peak."""
        shift = self._sum[row] / self.count[row]
        mean, rms = (
            self._origin[row] + shift,
            np.sqrt(np.maximum(self._squares[row] / self.count[row] - shift**2, 0)),
        )
        levels = np.array([mean, rms, max(self._high[row] - mean, mean - self._low[row])]) * factor
        levels[0] += offset
        return [float(level) if np.isfinite(level) else None for level in levels]


@dataclass(frozen=True)
class _Pass:
    levels: _Levels
    samples: int
    gaps: int
    excerpt: NDArray[Any]


def summarise(path: Path, options: SignalOptions) -> Summary:
    """Read the whole file. Only a file with no signal, or options that it contradicts, raise `UserError`."""
    notes = Notes(path, logged=False)
    with ExitStack() as resources, np.errstate(all="ignore"):
        stored = open_stored(path, resources, notes)
        reader = Reader(path, stored, resources)
        with explained(path):
            chosen = select(stored, options, reader.head, notes)
        shown = [n for n in chosen.left_out if stored.columns[n].role not in TIMELIKE]
        shown = sorted({*chosen.used, *shown}) if chosen.left_out else list(dict.fromkeys(chosen.used))
        shown = shown or list(chosen.left_out)
        main = chosen.fast or [max(shown, key=lambda n: stored.columns[n].samples or 0)]
        together = [
            n
            for n in shown
            if n in main
            or (n not in chosen.slow and stored.columns[n].timebase == stored.columns[main[0]].timebase)
        ]
        first = _read(reader, stored, together, [together.index(n) for n in main])
        if not first.samples:
            why = notes.lines[-1] if notes.lines else "no row has a value for every channel"
            raise UserError(f"{path} holds no signal ({why}): export it again, or choose fewer --channels")
        channels, excerpt = [], {}
        for n in shown:
            levels, row = (
                (first.levels, together.index(n))
                if n in together
                else (_read(reader, stored, [n], [0]).levels, 0)
            )
            channels.append(_channel(stored, chosen, n, levels, row))
            if n in together:
                excerpt[n] = first.excerpt[row].astype(np.float64)
                if scaled := chosen.rows.get(n):
                    excerpt[n] = excerpt[n] * scaled.factor + scaled.offset
            if n in main and (lost := first.samples - int(levels.count[row])):
                notes.add(f"channel {stored.columns[n].name} has {lost} values that are not finite numbers")
        if timelike := [stored.columns[n].name for n in chosen.left_out if n not in shown]:
            notes.add(f"these columns are clocks or counters, not signals: {', '.join(timelike)}")
        speed_rpm = stated_speed(None if chosen.measures_speed else reader, stored, main, notes)
    return Summary(
        stored.format,
        chosen.rate,
        first.samples,
        first.gaps,
        speed_rpm,
        chosen.measures_speed,
        channels,
        notes.lines,
        [*chosen.missing],
        excerpt,
        chosen.extras.get("tach"),
        stored.ppr,
        stored.columns[main[0]].started,
    )


def _read(reader: Reader, stored: Stored, positions: list[int], judged: list[int]) -> _Pass:
    levels, samples, gaps, end = _Levels(len(positions)), 0, 0, None
    runs: list[list[NDArray[Any]]] = [[np.empty((len(positions), 0))]]
    room = EXCERPT_VALUES // len(positions)
    for chunk in reader.chunks(positions):
        for first, values in without_blanks(chunk, judged) if stored.has_blanks else [chunk]:
            after_gap = end is not None and first != end
            if samples < room:
                runs += [[]] if after_gap else []
                runs[-1].append(values[:, : room - samples].copy())
            levels.add(values)
            gaps, samples, end = gaps + after_gap, samples + values.shape[1], first + values.shape[1]
    longest = max(runs, key=lambda run: sum(part.shape[1] for part in run))
    return _Pass(levels, samples, gaps, np.concatenate(longest, axis=1))


def _channel(stored: Stored, chosen: Selection, n: int, levels: _Levels, row: int) -> ChannelSummary:
    column, scaled = stored.columns[n], chosen.rows.get(n)
    unit = "V" if parse_unit(column.unit) == Unit("voltage") else column.unit or "unknown"
    if scaled is None:
        use = chosen.left_out.get(n) or next(extra for extra, at in chosen.extras.items() if at == n)
        return ChannelSummary(n, column.name, use, n in chosen.left_out, unit, unit, *levels.of(row))
    mean, rms, peak = levels.of(row, scaled.factor, scaled.offset)
    channel = scaled.channel
    return ChannelSummary(
        n, column.name, channel.quantity, False, channel.unit or unit, unit, mean, rms, peak
    )
