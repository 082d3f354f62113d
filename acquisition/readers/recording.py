"""Opening a recording of any format as a stream of calibrated channels."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from ...configs.bench import Bench, SignalOptions
from ...configs.errors import UserError
from ...configs.ranges import MAX_RPM
from ...processing.resample import needs_resampling, resample, resampled_length
from ...processing.signals import Block, Stream
from .facts import words
from .formats import Reader, explained, open_stored, without_blanks
from .rates import RATE_RANGE_HZ
from .roles import PULSE_TRAIN, role_of
from .selection import select
from .stored import Notes, Stored
from .units import parse_unit

_STEADY_SPREAD = 0.03


class Recording:
    """An open file. Close it, or use it in a `with` block."""

    stream: Stream
    samples: int | None
    """How many samples it delivers, where that is known without reading it."""
    started: float | None
    """The clock time of its first sample in POSIX seconds, where the file states it."""

    def __init__(
        self, path: Path, options: SignalOptions, rate_hz: float | None = None, quiet: bool = False
    ) -> None:
        notes = Notes(path, logged=not quiet)
        with ExitStack() as resources:
            self._stored = stored = open_stored(path, resources, notes)
            self._reader = reader = Reader(path, stored, resources)
            with explained(path):
                self._selection = chosen = select(stored, options, reader.head, notes)
                if chosen.missing or chosen.rate is None:
                    raise UserError("; ".join(chosen.missing))
                self._stored_hz = chosen.rate.hz
                _check_rate(chosen.rate.hz)
                reader.align(chosen, notes)
                resampled = rate_hz is not None and needs_resampling(chosen.rate.hz, rate_hz)
            if others := {n: why for n, why in chosen.left_out.items() if why != PULSE_TRAIN}:
                listing = ", ".join(f"{stored.columns[n].name} ({why})" for n, why in others.items())
                notes.add(f"not read as vibration: {listing}. --channels and --currents choose otherwise.")
            speed_known = chosen.measures_speed or speed_is_given(options)
            speed_rpm = stated_speed(None if speed_known else reader, stored, chosen.fast, notes)
            given = options.rpm if isinstance(options, Bench) else None
            if given and speed_rpm and abs(given / speed_rpm - 1) > _STEADY_SPREAD:
                notes.add(
                    f"the file gives {speed_rpm:g} rpm, but the stated {given:g} rpm is used in its place"
                )
            self.stream = Stream(
                rate_hz=rate_hz if rate_hz and resampled else chosen.rate.hz,
                channels=tuple(row.channel for row in chosen.rows.values()),
                has_tach="tach" in chosen.extras,
                has_speed="speed" in chosen.extras,
                has_load="load" in chosen.extras,
                speed_calibrated=chosen.to_rpm is not None,
                speed_rpm=speed_rpm,
                tach_ppr=stored.ppr,
            )
            self.started = stored.columns[chosen.fast[0]].started
            lengths = [samples for n in chosen.fast if (samples := stored.columns[n].samples) is not None]
            self.samples = min(lengths, default=None)
            if self.samples and resampled:
                self.samples = resampled_length(self.samples, self._stored_hz, self.stream.rate_hz)
            self._resources = resources.pop_all()

    def blocks(self, samples: int = 65536, start: int = 0) -> Iterator[Block]:
        """Blocks of at most `samples` samples, from sample `start`. Sample numbers jump at each gap."""
        if self.stream.rate_hz == self._stored_hz:
            blocks = self._stored_blocks(start)
        else:  # The filter must run from the beginning to give the same values from any start.
            blocks = resample(self._stored_blocks(0), self._stored_hz, self.stream.rate_hz)
        for block in blocks:
            for at in range(max(0, start - block.first_sample), block.samples, samples):
                yield block.part(at, at + samples)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stored_blocks(self, start: int) -> Iterator[Block]:
        chosen, count = self._selection, len(self._selection.rows)
        factors, offsets = np.array(
            [[[row.factor], [row.offset]] for row in chosen.rows.values()], "f4"
        ).swapaxes(0, 1)
        scaled, shifted = (factors != 1).any(), offsets.any()
        whole = (
            [row for row, n in enumerate(chosen.used) if n not in chosen.slow] if chosen.slow else slice(None)
        )
        flags = tuple("pulse_train" * (n in chosen.pulse_trains) for n in chosen.rows if chosen.pulse_trains)
        for chunk in self._reader.chunks(chosen.used, start):
            for first, values in without_blanks(chunk, whole) if self._stored.has_blanks else [chunk]:
                with np.errstate(all="ignore"):  # What overflows is reported as not finite, window by window.
                    # A view may be of a mapped file, or of values that the next pass reads again.
                    rows = values.astype(np.float32, order="C", copy=not values.flags.owndata)
                    if scaled:
                        rows[:count] *= factors
                    if shifted:
                        rows[:count] += offsets
                    if chosen.to_rpm:
                        rows[count + self.stream.has_tach] *= chosen.to_rpm
                yield Block.from_rows(first, rows, count, flags, self.stream.extras)


def open_recording(
    path: Path, options: SignalOptions, *, rate_hz: float | None = None, quiet: bool = False
) -> Recording:
    """Open a file of any format. With `rate_hz`, it is delivered at that rate if its bandwidth allows.

    `quiet` logs no notes, for a caller that reads the file more than once.
    """
    return Recording(Path(path), options, rate_hz, quiet)


def speed_is_given(options: SignalOptions) -> bool:
    """Whether the user's speed stands in place of any that a file states."""
    return isinstance(options, Bench) and bool(options.rpm or options.rpm_range or options.controller is True)


def stated_speed(reader: Reader | None, stored: Stored, used: Sequence[int], notes: Notes) -> float | None:
    """The speed that the file gives the `used` columns or, with a `reader`, that of a steady rpm column."""
    stated = {stored.columns[n].speed_rpm for n in used} - {None}
    if len(stated) > 1:
        notes.add("its channels were recorded at different speeds: choose those of one run with --channels")
    in_rpm = [
        n
        for n, column in enumerate(stored.columns)
        if role_of(replace(column, role="")) == "speed"
        and ("rpm" in words(column.name) or parse_unit(column.unit).quantity == "speed")
    ]
    if stated or reader is None or len(in_rpm) != 1:
        return stated.pop() if len(stated) == 1 else None
    to_rpm = parse_unit(stored.columns[in_rpm[0]].unit).factor
    total, count, lowest, highest = 0.0, 0, np.inf, 0.0
    for _, values in reader.chunks(in_rpm):
        speeds = np.abs(values[np.isfinite(values)].astype(np.float64)) * to_rpm
        total, count = total + speeds.sum(), count + speeds.size
        lowest, highest = speeds.min(initial=lowest), speeds.max(initial=highest)
    if count and 0 < highest * (1 - 2 * _STEADY_SPREAD) <= lowest <= MAX_RPM:
        return total / count
    notes.add(
        f"its speed runs from {lowest:g} to {highest:g} rpm: to follow it, pass --speed-channel {in_rpm[0]}"
    )
    return None


def _check_rate(rate_hz: float) -> None:
    if not RATE_RANGE_HZ[0] <= rate_hz <= RATE_RANGE_HZ[1]:
        raise UserError(
            f"its sample rate of {rate_hz:g} Hz is outside the limits of 10 Hz to 10 MHz: "
            "check that it is a vibration waveform, and the unit of its time"
        )
