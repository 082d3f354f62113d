"""Running a motor's test, on its recordings or on a bench."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from ...acquisition.manifest import read_manifest
from ...acquisition.opening import open_source
from ...acquisition.source import Source, SourceLost
from ...configs.bench import Bench
from ...configs.errors import UserError
from ...models.contracts import HEALTHY
from ...models.modelfile import load_model
from ...processing.signals import Block
from ..arguments import model_from
from ..commissioning.survey import read_stretch
from ..monitor.alarms import AlarmBoard
from ..monitor.outcome import is_of_motor
from ..monitor.waterfall import Waterfall, assemble, measure
from ..offline.batch import with_reading
from ..offline.replay import Replay, Take, TooShort
from ..streaming import StreamDiagnoser
from .motortest import MotorTest

_REFERENCE_WINDOWS = 4


def run_on_recordings(test: MotorTest, bench: Bench, takes: Sequence[Take]) -> None:
    test.files = [take.path.name for take in takes]
    try:
        for step in Replay(takes, bench).steps():
            test.hear(step.diagnosis, step.alarms, step.window, step.stream)
    except TooShort as error:
        test.cut_short = str(error)


def run_on_bench(test: MotorTest, bench: Bench, seconds: float, stopped: Callable[[], bool]) -> None:
    """Judge so many seconds of the bench's source. Danger ends the test at once."""
    model, board, ids = model_from(None, bench), AlarmBoard(bench), itertools.count(1)
    try:
        with closing(open_source(bench, rate_hz=model.setup.rate_hz if model else None)) as source:
            running = StreamDiagnoser(bench, source.stream, model, {}, board)
            for diagnosis in running.run(_blocks(test, source, seconds, stopped)):
                if bench.live:
                    diagnosis["time"] = time.time()
                alarms = board.push(diagnosis)
                for alarm in alarms:
                    alarm["id"] = next(ids)
                test.hear(diagnosis, alarms, running.window, source.stream)
                if any(a["active"] and a["level"] == "danger" and is_of_motor(a) for a in alarms):
                    return
    except SourceLost as error:
        test.cut_short = f"the source was lost: {error}"


def _blocks(test: MotorTest, source: Source, seconds: float, stopped: Callable[[], bool]) -> Iterator[Block]:
    wanted, read = max(round(seconds * source.stream.rate_hz), 1), 0
    for block in read_stretch(source, wanted, stopped):
        read += block.samples
        yield block
    if read < wanted:
        test.cut_short = f"the test ended after {read / source.stream.rate_hz:.3g} s of {seconds:g} s"


def trained_reference(bench: Bench, speed_rpm: float) -> tuple[str, Waterfall] | None:
    """Spectra of the model's healthy recording nearest in speed, if that is still where it was."""
    if bench.model is None:
        return None
    with suppress(UserError):
        trained = load_model(bench.model).provenance
        sound = [
            (entry, reading)
            for path, reading in zip(trained.manifests, trained.readings, strict=True)
            for entry in read_manifest(Path(path))
            if entry.label == HEALTHY
        ]
        sound.sort(key=lambda pair: abs((pair[0].speed_rpm or speed_rpm) - speed_rpm))
        for entry, reading in sound[:1]:
            take = Take(entry.path, entry.apply(with_reading(bench, reading)))
            with closing(Replay([take], bench).steps()) as steps:
                rows = [
                    (step.end_s, step.diagnosis["speed_rpm"], spectrum)
                    for step in itertools.islice(steps, _REFERENCE_WINDOWS)
                    if (spectrum := measure(step.window, step.stream, step.diagnosis))
                ]
            if spectra := assemble(rows):
                return f"{entry.path.name}, a healthy recording that the model was trained on", spectra
    return None
