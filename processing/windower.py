"""Cuts a stream into windows of whole shaft turns."""

import math
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from ..configs.bench import Bench
from ..configs.errors import UserError
from ..configs.ranges import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ
from ..configs.recipes import Setup
from .backlog import Backlog
from .signals import Block, Floats, Stream, Window
from .speed.choice import choose_shaft
from .speed.shaft import Marks, Shaft

MIN_WINDOW_SAMPLES = 32
MAX_WINDOW_BYTES = 64_000_000
SILENT_WINDOW_S = 0.5

_RATE_SLACK = 1.025
"""A DAQ rounds the rate that it is asked for to one that its clock gives, such as 204.8 kHz."""
_SEARCH_STEP_S = 0.05


class Windower:
    """Cuts blocks into windows of `turns` turns, between a shaft's marks or else of a fixed length.

    No window spans a gap, and the windows do not depend on how the input is split into blocks.
    Blocks are kept, not copied, until their samples are used: do not write into them.
    """

    _origin: int
    """The first sample since the last gap. The marks' positions count from it."""
    _cursor: int
    """The first sample that is neither in a window nor skipped."""
    _end: int

    def __init__(
        self, stream: Stream, turns: int, new_shaft: Callable[[], Shaft], load: float | None = None
    ) -> None:
        """`new_shaft` is called at the start and after each gap. `load` is for a stream that carries none."""
        _check_stream(stream)
        self._stream, self._turns, self._new_shaft = stream, turns, new_shaft
        self._stated_load = None if stream.has_load else load
        self._max_samples = MAX_WINDOW_BYTES // (4 * len(stream.channels))
        self._fixed_edges: Floats = np.empty(0)
        self._fixed_samples = min(round(SILENT_WINDOW_S * stream.rate_hz), self._max_samples)
        self._restart(0)
        if self._shaft.stated_rpm:
            self._fix_length(self._shaft.stated_rpm)

    @classmethod
    def for_bench(cls, stream: Stream, bench: Bench, turns: int, trained: Setup | None = None) -> Self:
        """With the speed from wherever this bench has it. `trained` is its model's setup."""
        return cls(stream, turns, partial(choose_shaft, stream, bench, trained), bench.load)

    @property
    def samples_wanted(self) -> int:
        """How many more samples the next window probably needs; at least 1."""
        shaft = self._shaft
        if shaft.stated_rpm:
            return self._cursor + self._fixed_samples - self._end
        if shaft.period is None or not self._marks.size:
            return round(_SEARCH_STEP_S * self._stream.rate_hz)
        due = self._marks[-1] + (self._turns * shaft.marks_per_turn + 1 - self._marks.size) * shaft.period
        remaining = float(due) + self._origin - self._end
        # Aim a millisecond late: a read that just misses the closing edge costs a second read.
        margin = self._stream.rate_hz / 1000
        return math.ceil(min(max(remaining, -remaining / 2) + margin, self._fixed_samples))

    def push(self, block: Block) -> list[Window]:
        """The windows that this block completes."""
        if not block.samples:
            return []
        windows = []
        if block.first_sample != self._end:
            windows = self.finish()
            self._origin = self._cursor = block.first_sample
        self._backlog.append(block)
        self._end = block.end_sample
        return windows + self._cut_at_marks(self._shaft.push(block))

    def finish(self) -> list[Window]:
        """Ends the stream, and gives the complete windows that were waiting for later samples."""
        if self._end == self._origin:
            return []
        windows = self._cut_at_marks(self._shaft.finish())
        if not self._shaft.locked:
            windows += self._cut_fixed(self._end)
        earlier = self._shaft
        self._restart(self._end)
        self._shaft.succeed(earlier)
        return windows

    def _fix_length(self, rpm: float) -> None:
        turn_samples = 60 * self._stream.rate_hz / rpm
        samples = self._turns * turn_samples
        what = f"{self._turns} turns at {rpm:g} rpm and {self._stream.rate_hz:g} Hz"
        if samples > self._max_samples:
            raise UserError(
                f"{what} make a window of {samples * 4 * len(self._stream.channels) / 1e6:.0f} MB, over the "
                f"limit of {MAX_WINDOW_BYTES / 1e6:.0f} MB. Check the speed, or use fewer turns or channels."
            )
        if samples < MIN_WINDOW_SAMPLES:
            raise UserError(
                f"{what} make a window of {samples:.0f} samples, and at least {MIN_WINDOW_SAMPLES} are "
                "needed. Check the speed, or use more turns or a higher rate."
            )
        self._fixed_samples = round(samples)
        self._fixed_edges = np.arange(self._turns + 1, dtype=np.float64) * turn_samples
        self._fixed_edges.flags.writeable = False

    def _restart(self, sample: int) -> None:
        self._origin = self._cursor = self._end = sample
        self._backlog = Backlog(len(self._stream.channels))
        self._after_gap = True
        self._shaft = self._new_shaft()
        self._marks: Floats = np.empty(0)
        self._cutting_turns = False

    def _cut_fixed(self, end: int) -> list[Window]:
        """Windows of the fixed length, for a stated speed or none, up to the sample `end`."""
        length = self._fixed_samples
        return [
            self._take(first, first + length, self._shaft.stated_rpm, self._fixed_edges)
            for first in range(self._cursor, end - length + 1, length)
        ]

    def _cut_at_marks(self, found: list[Marks]) -> list[Window]:
        windows, shaft = [], self._shaft
        for marks in found:
            if not marks.continues:
                self._drop_last_turns()
                self._marks = np.empty(0)
            if marks.positions.size:
                self._marks = np.concatenate((self._marks, marks.positions))
                windows += self._cut_turns()
        if not shaft.locked:
            self._drop_last_turns()
        earliest = self._marks[0] if shaft.locked else min(shaft.undecided_from, self._end - self._origin)
        return windows + self._cut_fixed(self._origin + int(earliest))

    def _drop_last_turns(self) -> None:
        """Skips the turns left when the marks end. In a silent window they would read as a lost speed."""
        if self._cutting_turns:
            end = self._origin + int(self._marks[-1])
            self._after_gap = end != self._cursor
            self._cursor, self._cutting_turns = end, False

    def _cut_turns(self) -> list[Window]:
        windows: list[Window] = []
        steps = self._turns * self._shaft.marks_per_turn
        while True:
            marks = self._marks[: steps + 1]
            start, stop = int(marks[0]), int(marks[-1])
            if stop - start > self._max_samples:
                # Too slow to hold. These samples go out as silent windows.
                self._marks = self._marks[marks.searchsorted(stop - self._max_samples) :]
                self._cutting_turns = False
            elif marks.size <= steps:
                return windows
            else:
                self._cutting_turns = stop - start >= MIN_WINDOW_SAMPLES
                if self._cutting_turns:
                    rpm = 60 * self._stream.rate_hz * self._turns / float(marks[-1] - marks[0])
                    windows += self._cut_fixed(self._origin + start)
                    windows.append(self._take(self._origin + start, self._origin + stop, rpm, marks - start))
                self._marks = self._marks[steps:]

    def _take(self, first: int, end: int, speed_rpm: float, edges: Floats) -> Window:
        signal, flags, load = self._backlog.take(first, end)
        after_gap = self._after_gap or first != self._cursor
        self._cursor, self._after_gap = end, False
        return Window(
            first_sample=first,
            signal=signal,
            rate_hz=self._stream.rate_hz,
            turns=self._turns,
            speed_rpm=speed_rpm,
            speed_source=self._shaft.source,
            edges=edges,
            after_gap=after_gap,
            flags=flags,
            load=self._stated_load if load is None else load,
            speed_doubt=self._shaft.doubt(first - self._origin, end - self._origin),
        )


def _check_stream(stream: Stream) -> None:
    if not MIN_RATE_HZ / _RATE_SLACK <= stream.rate_hz <= MAX_RATE_HZ * _RATE_SLACK:
        raise UserError(
            f"The sample rate is {stream.rate_hz:g} Hz, outside {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz. "
            "If that is wrong, state it with --rate-hz; else record or resample within the range."
        )
    if not 1 <= len(stream.channels) <= MAX_CHANNELS:
        raise UserError(
            f"The stream has {len(stream.channels)} channels. Choose 1 to {MAX_CHANNELS} with --channels."
        )
