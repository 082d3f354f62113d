"""Recordings through the daemon's own windower, diagnoser and alarms."""

import logging
import os
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...acquisition.readers.recording import open_recording
from ...acquisition.replay import GAP_S
from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.reading import require_files
from ...models.default.why import Explanation
from ...models.modelfile import find_model
from ...processing.signals import Block, Memory, Stream, Window
from ..arguments import model_from
from ..diagnosis import BenchDiagnoser
from ..messages import Alarm, Diagnosis
from ..monitor.alarms import AlarmBoard
from ..streaming import StreamDiagnoser
from .naming import naming
from .secondcore import measure_ahead
from .windows import read_ahead

if TYPE_CHECKING:
    from ..monitor.capturefile import Capture

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Take:
    """One recording to replay."""

    path: Path
    bench: Bench
    label: str = ""
    """The truth, where a manifest states it."""
    started: float | None = None
    """When it began, where a manifest states it."""


@dataclass(frozen=True)
class Step:
    """One window's outcome."""

    take: Take
    diagnosis: Diagnosis
    alarms: list[Alarm]
    end_s: float
    """Where the window ends, in seconds of the recordings laid end to end."""
    progress: float
    """How many recordings are done, with the share of this one."""
    window: Window
    stream: Stream


class TooShort(UserError):
    """No recording holds a whole window."""


class Replay:
    """Consecutive recordings of one machine: memory, alarms and sample numbers carry on across the gaps."""

    def __init__(self, takes: Sequence[Take], bench: Bench, *, two_cores: bool = False) -> None:
        """With `two_cores`, a long recording starts a second process, and there is no `explain`."""
        self._two_cores = two_cores and (os.cpu_count() or 1) > 1
        require_files(take.path for take in takes)
        self._takes = takes
        self._bench = bench
        self._model = model_from(None, bench)
        self._board: AlarmBoard | None = None
        self._memory: Memory = {}
        self._sequence = 0
        self._next_sample = 0
        self._done_s = 0.0
        self._shortfall = ""
        self._last: tuple[BenchDiagnoser, Window, Memory]
        self._stream: Stream

    def steps(self) -> Generator[Step, None, None]:
        """Each window in turn, read from the disk as it is wanted."""
        alarm_id = 0
        for index, take in enumerate(self._takes):
            capture = _read_capture(take.path)
            bench = _over(capture, take.bench) if capture else take.bench
            self._board = self._board or AlarmBoard(bench)
            windows = (
                self._from_capture(take.path, capture, bench)
                if capture
                else self._from_file(take, self._board)
            )
            with naming(take.path):
                for diagnosis, end_s, share in windows:
                    diagnosis["file"] = str(take.path)
                    alarms = self._board.push(diagnosis)
                    for alarm in alarms:
                        alarm["id"] = alarm_id = alarm_id + 1
                    self._sequence = diagnosis["sequence"] + 1
                    yield Step(take, diagnosis, alarms, end_s, index + share, self._last[1], self._stream)
        if not self._sequence:
            raise TooShort(
                f"No recording is as long as one window ({self._shortfall}): "
                "check the speed and the sample rate, or lower --turns"
            )

    def explain(self) -> Explanation | None:
        """The evidence behind the latest step."""
        diagnoser, window, memory = self._last
        return diagnoser.explain(window, memory)

    def _from_file(self, take: Take, board: AlarmBoard) -> Iterator[tuple[Diagnosis, float, float]]:
        rate_hz = self._model.setup.rate_hz if self._model else None
        with (
            open_recording(take.path, take.bench, rate_hz=rate_hz) as recording,
            read_ahead(recording) as blocks,
        ):
            stream, start, first_sequence = recording.stream, self._next_sample, self._sequence
            started = recording.started if take.started is None else take.started
            origin = None if started is None else started - start / stream.rate_hz
            running = StreamDiagnoser(
                take.bench, stream, self._model, self._memory, board, sequence=self._sequence, origin=origin
            )
            if self._model is None and not take.bench.bearing:
                log.info("With no --bearing, the expert rules cannot name a bearing fault.")
            self._model, self._stream = running.diagnoser.model, stream
            turns = self._model.setup.turns
            for diagnosis in self._diagnoses(running, self._placed(blocks, start), recording.samples):
                end = diagnosis["first_sample"] + diagnosis["samples"] - start
                self._last = running.diagnoser, running.window, running.before
                yield (
                    diagnosis,
                    self._done_s + end / stream.rate_hz,
                    end / (recording.samples or float("inf")),
                )
        duration_s = (self._next_sample - start) / stream.rate_hz
        if self._sequence == first_sequence:
            rpm = None if stream.has_tach else take.bench.rpm or stream.speed_rpm
            needed = f"{turns} turns" + (f", or {turns * 60 / rpm:.3g} s" if rpm else "")
            self._shortfall = f"{take.path.name} has {duration_s:.3g} s, and a window takes {needed}"
            if len(self._takes) > 1:
                log.warning("%s is shorter than a window of %s, so it has no diagnosis.", take.path, needed)
        self._done_s += duration_s
        self._next_sample += round(GAP_S * stream.rate_hz)

    def _diagnoses(
        self, running: StreamDiagnoser, blocks: Iterator[Block], samples: int | None
    ) -> Iterator[Diagnosis]:
        if not (self._two_cores and samples):
            return running.run(blocks)
        measured = measure_ahead(running.diagnoser.measurer, running.windows(blocks), running.memory, samples)
        return map(running.conclude, measured)

    def _placed(self, blocks: Iterator[Block], start: int) -> Iterator[Block]:
        """The blocks, numbered as the daemon numbers them when it replays the same files."""
        for block in blocks:
            self._next_sample = start + block.end_sample
            yield replace(block, first_sample=start + block.first_sample)

    def _from_capture(
        self, path: Path, capture: "Capture", bench: Bench
    ) -> Iterator[tuple[Diagnosis, float, float]]:
        """The daemon's own windows, from the memory that it had."""
        # A loaded model or an accepted baseline is in the data folder, and not in the bench's settings.
        data_folder = path.resolve().parent.parent
        model = (
            self._model if self._bench.model else model_from(find_model(data_folder, capture.model), bench)
        )
        diagnoser = BenchDiagnoser(bench, capture.stream, model)
        self._stream = capture.stream
        same_model = diagnoser.model.hash == capture.model
        if not same_model:
            log.warning(
                "%s was captured with another model (%.12s), so beliefs may differ.", path, capture.model
            )
        memory: Memory = {}
        for count, (window, memory_before, sequence) in enumerate(capture.steps, 1):
            if same_model and memory_before is not None:  # Another model's memory would mean nothing.
                memory = dict(memory_before)
            self._done_s += window.duration_s
            own = replace(window, signal=window.signal.copy())  # Contiguous, as the daemon's was.
            self._last = diagnoser, own, dict(memory)
            diagnosis = diagnoser.diagnose(own, memory, sequence, learn=sequence not in capture.in_alarm)
            yield diagnosis, self._done_s, count / len(capture.steps)


def _read_capture(path: Path) -> "Capture | None":
    if path.suffix.lower() != ".npz":
        return None
    from ..monitor.capturefile import read_capture

    return read_capture(path)


def _over(capture: "Capture", given: Bench) -> Bench:
    """The daemon's settings, under those that the user has set. The windows are already cut."""
    changes = {key: getattr(given, key) for key in given.model_fields_set}
    return capture.bench.model_copy(update=changes | {"turns": capture.steps[0][0].turns})
