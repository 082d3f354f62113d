"""Blocks of samples in, diagnoses out: what `replay` and the Python functions both run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..configs.bench import Bench
from ..configs.channels import Channel
from ..configs.errors import UserError
from ..configs.ranges import MAX_CHANNELS
from ..models.compatibility import window_turns
from ..models.measurer import Measured
from ..models.model import Model
from ..processing.resample import Resampler, needs_resampling
from ..processing.signals import Block, Memory, Samples, Stream, Window
from ..processing.windower import Windower
from .arguments import FilePath, bench_from, model_from
from .diagnosis import BenchDiagnoser
from .messages import Diagnosis
from .monitor.alarms import AlarmBoard

_BLOCK_SAMPLES = 65536


class StreamDiagnoser:
    """Cuts one stream's blocks into windows, and diagnoses each as it is wanted.

    The caller gives each diagnosis to the `board` before it takes the next. `origin` is the time of sample 0.
    """

    def __init__(
        self,
        bench: Bench,
        stream: Stream,
        model: Model | None,
        memory: Memory,
        board: AlarmBoard,
        *,
        sequence: int = 0,
        origin: float | None = None,
    ) -> None:
        self.board, self._origin = board, origin
        self.before: Memory = {}
        """The memory that the latest window was measured with, unless the caller measured it."""
        self.diagnoser, self.memory, self.sequence = BenchDiagnoser(bench, stream, model), memory, sequence
        setup = self.diagnoser.model.setup
        self._windower = Windower.for_bench(stream, bench, window_turns(bench, setup), setup)

    def push(self, block: Block | None) -> Iterator[Diagnosis]:
        """None ends the stream."""
        return map(self._diagnose, self._windower.finish() if block is None else self._windower.push(block))

    def run(self, blocks: Iterable[Block]) -> Iterator[Diagnosis]:
        return map(self._diagnose, self.windows(blocks))

    def windows(self, blocks: Iterable[Block]) -> Iterator[Window]:
        for block in blocks:
            yield from self._windower.push(block)
        yield from self._windower.finish()

    def _diagnose(self, window: Window) -> Diagnosis:
        self.before = dict(self.memory)
        return self.conclude((window, *self.diagnoser.measurer.measure(window, self.memory)))

    def conclude(self, measured: Measured) -> Diagnosis:
        """The diagnosis of the next of the `windows`."""
        self.window = window = measured[0]
        self.sequence += 1
        end_s = (window.first_sample + window.samples) / window.rate_hz
        time = None if self._origin is None else self._origin + end_s
        learn = not self.board.of_motor()
        diagnosis = self.diagnoser.conclude(measured, self.memory, self.sequence - 1, time=time, learn=learn)
        if time is not None:
            diagnosis["time"] = time
        return diagnosis


class Diagnoser:
    """Diagnoses a signal that comes in blocks. How it is split changes nothing.

    `rpm` is a speed or a range, such as "800-3700"; a `tach` or a `speed` with each block takes its place.
    `channels` names the rows, and `currents` those that are phase currents, by name or position.
    `config` is a bench file or a `Bench`, and other keywords are a bench file's keys.
    """

    def __init__(
        self,
        *,
        rate_hz: float | None = None,
        rpm: float | str | tuple[float, float] | None = None,
        bearing: Any = None,
        model: Model | FilePath | None = None,
        channels: Sequence[str] | None = None,
        config: Bench | FilePath | None = None,
        **settings: Any,
    ) -> None:
        self._bench = bench_from(config, {"rate_hz": rate_hz, "rpm": rpm, "bearing": bearing, **settings})
        if self._bench.rate_hz is None:
            raise UserError("The sample rate is unknown: give rate_hz")
        self._rate_hz, self._names = self._bench.rate_hz, channels
        self._model = model_from(model, self._bench)
        self._running: StreamDiagnoser | None = None
        self._resampler: Resampler | None = None
        self._layout: tuple[int | str, ...] = ()
        self._next_sample = 0

    def push(
        self,
        signal: ArrayLike,
        *,
        tach: ArrayLike | None = None,
        speed: ArrayLike | None = None,
        load: ArrayLike | None = None,
    ) -> list[Diagnosis]:
        """The diagnoses that these samples complete.

        `signal` is in g or amperes, `(samples,)` or `(channels, samples)`. `tach`, `speed` in rpm, and `load`
        have a value for each sample.
        """
        rows = _rows(signal)
        given = {"tach": tach, "speed": speed, "load": load}
        extras = {name: _extra(name, values, rows) for name, values in given.items() if values is not None}
        if self._running is None:
            self._running, self._layout = self._start(len(rows), extras), (len(rows), *extras)
        if self._layout != (len(rows), *extras):
            raise UserError(
                "Each block needs the same channels as the first, and the same of tach, speed and load"
            )
        # Scaling also makes a copy, so the caller may reuse its buffer.
        block = Block(self._next_sample, rows * _scales(self._bench, len(rows)), **extras)
        self._next_sample = block.end_sample
        parts = (block.part(at, at + _BLOCK_SAMPLES) for at in range(0, block.samples, _BLOCK_SAMPLES))
        return [diagnosis for part in parts for diagnosis in self._feed(part)]

    def finish(self) -> list[Diagnosis]:
        """The diagnoses that were waiting for later samples. A block pushed after this follows a gap."""
        self._next_sample += round(self._rate_hz)
        return list(self._feed(None))

    def _feed(self, block: Block | None) -> Iterator[Diagnosis]:
        if self._running is None:
            return
        blocks = self._resampler.push(block) if self._resampler else filter(None, [block])
        for each in (*blocks, None) if block is None else blocks:
            for diagnosis in self._running.push(each):
                self._running.board.push(diagnosis)  # No baseline is learned while an alarm would stand.
                yield diagnosis

    def _start(self, count: int, extras: dict[str, Any]) -> StreamDiagnoser:
        names = [str(name) for name in self._names or range(count)]
        if len(set(names)) != len(names) or len(names) != count:
            raise UserError(f"The signal has {count} rows: give channels a different name for each")
        places = {str(place): name for place, name in enumerate(names)} | {name: name for name in names}
        if unknown := [key for key in self._bench.currents or () if key not in places]:
            raise UserError(f"There is no channel {unknown[0]!r}: give currents a name, or a position from 0")
        currents = [places[key] for key in self._bench.currents or ()]
        if currents != names[count - len(currents) :]:
            raise UserError("Put the currents after the vibration rows, in the order of their phases")
        channels = (Channel(name, "current", "A") if name in currents else Channel(name) for name in names)
        rate_hz = self._rate_hz
        if self._model and needs_resampling(rate_hz, self._model.setup.rate_hz):
            rate_hz = self._model.setup.rate_hz
            self._resampler = Resampler(self._rate_hz, rate_hz)
        has: dict[str, Any] = {f"has_{name}": True for name in extras}
        return StreamDiagnoser(
            self._bench, Stream(rate_hz, tuple(channels), **has), self._model, {}, AlarmBoard(self._bench)
        )


def diagnose(
    signal: ArrayLike,
    *,
    rate_hz: float | None = None,
    rpm: float | str | tuple[float, float] | None = None,
    bearing: Any = None,
    model: Model | FilePath | None = None,
    tach: ArrayLike | None = None,
    speed: ArrayLike | None = None,
    load: ArrayLike | None = None,
    **settings: Any,
) -> list[Diagnosis]:
    """The diagnoses that `replay` gives for these samples. The arguments are those of `Diagnoser`."""
    diagnoser = Diagnoser(rate_hz=rate_hz, rpm=rpm, bearing=bearing, model=model, **settings)
    if diagnoses := diagnoser.push(signal, tach=tach, speed=speed, load=load) + diagnoser.finish():
        return diagnoses
    raise UserError(
        "The signal is shorter than one window: check the speed and rate_hz, or give more samples"
    )


def _rows(signal: ArrayLike) -> Samples:
    try:
        with np.errstate(over="ignore"):  # What overflows is reported as not finite, window by window.
            rows: Samples = np.atleast_2d(np.asarray(signal).astype(np.float32, "C", "same_kind", copy=False))
    except (TypeError, ValueError):
        raise UserError(
            "The signal must be an array of real numbers: (samples,) or (channels, samples)"
        ) from None
    if rows.ndim > 2 or not 0 < len(rows) <= MAX_CHANNELS:
        raise UserError(
            f"The signal's shape is {rows.shape}: give (samples,) or (channels, samples), with at most "
            f"{MAX_CHANNELS} channels. If the samples run down its columns, pass signal.T"
        )
    return rows


def _scales(bench: Bench, count: int) -> Samples:
    """For each row, what turns its values into g or amperes. The currents come last."""
    currents, sensitivity = len(bench.currents or ()), bench.sensitivity_mv_per_g
    to_g = bench.scale or (1000 / sensitivity if sensitivity else 1)
    to_amperes = bench.current_scale or bench.scale or 1
    return np.array([to_g] * (count - currents) + [to_amperes] * currents, np.float32)[:, None]


def _extra(name: str, values: ArrayLike, rows: Samples) -> Any:
    try:
        return np.broadcast_to(values, rows.shape[1]).astype(np.float32)
    except ValueError:
        raise UserError(f"{name} needs one number, or one for each of the {rows.shape[1]} samples") from None
