"""Diagnosing a window again, to show the very spectra and rules that its verdict rested on."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.machine import Bearing
from ...models.compatibility import channel_order
from ...models.default.why import Explanation
from ...models.model import Model
from ...models.modelfile import find_model, load_model, parse_model
from ...processing.signals import Memory, Stream, Window
from ..client import Control
from ..diagnosis import BenchDiagnoser, expert_model
from ..messages import Diagnosis

MAX_MODELS = 8


@dataclass(frozen=True)
class Evidence:
    window: Window
    stream: Stream
    bench: Bench
    bearings: Sequence[Bearing]
    diagnosis: Diagnosis
    explanation: Explanation | None
    rows: dict[str, int]
    """The stream's row for each of the model's channels."""
    is_original: bool
    """False where the window's own model is gone or has no such evidence, and the expert rules stand in."""


class Examiner:
    """Used from one thread. It keeps the last few models that it has built."""

    def __init__(self, control: Control, folder: Path) -> None:
        self._control = control
        self._folder = folder
        self._models: dict[str, Model] = {}
        self.last: dict[object, Evidence] = {}
        """Of the window of a capture that was last shown, so that a zoom needs no new diagnosis."""

    def examine(
        self,
        bench: Bench,
        stream: Stream,
        model_hash: str,
        windows: Sequence[Window],
        memory: Memory,
        learns: Sequence[bool] = (),
    ) -> Evidence:
        """Of the last of `windows`, from the `memory` that the first was diagnosed with.

        `learns` says of each window before the last whether a baseline was free to learn from it.
        """
        model = self._model(bench, stream, model_hash)
        is_original = model is not None and model.setup.stages.classifier == "fused-dbrb"
        if model is None or not is_original:
            bearings = bench.bearing or (model.setup.bearings if model else ())
            plain = {"bearing": bearings, "turns": max(windows[-1].turns, 1), "rules": None}
            bench = bench.model_copy(update=plain)
            model = expert_model(bench, stream)
        diagnoser, memory = BenchDiagnoser(bench, stream, model), dict(memory)
        for window, learn in zip(windows[:-1], learns, strict=True):
            diagnoser.diagnose(window, memory, 0, learn=learn)
        explanation = diagnoser.explain(windows[-1], memory)
        diagnosis = diagnoser.diagnose(windows[-1], memory, 0)
        rows = dict(zip(model.setup.names, channel_order(stream.names, model.setup.names), strict=True))
        window = replace(windows[-1], signal=windows[-1].signal.copy())  # A view would keep a whole capture.
        return Evidence(
            window, stream, bench, model.setup.bearings, diagnosis, explanation, rows, is_original
        )

    def _model(self, bench: Bench, stream: Stream, wanted: str) -> Model | None:
        """The model of that hash: one that the data folder keeps, the running one, or the bench file's."""

        def kept() -> Model | None:
            return load_model(path) if (path := find_model(self._folder, wanted)) else None

        def running() -> Model:
            now = self._control.running(bench.name)
            return parse_model(now["model"]) if now["model"] else expert_model(bench, stream, now["rules"])

        def configured() -> Model:
            return load_model(bench.model) if bench.model else expert_model(bench, stream)

        for source in (kept, running, configured):
            with contextlib.suppress(UserError):
                if wanted not in self._models and (model := source()) and model.hash == wanted:
                    if len(self._models) >= MAX_MODELS:
                        del self._models[next(iter(self._models))]
                    self._models[wanted] = model
        return self._models.get(wanted)
