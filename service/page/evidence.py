"""Diagnosing a window again, to show the very spectra and rules that its verdict rested on."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.machine import Bearing
from ...models.compatibility import channel_order
from ...models.default.why import Explanation
from ...models.model import Model
from ...models.modelfile import load_model, parse_model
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

    def __init__(self, control: Control) -> None:
        self._control = control
        self._models: dict[str, Model] = {}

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
        return Evidence(
            windows[-1], stream, bench, model.setup.bearings, diagnosis, explanation, rows, is_original
        )

    def _model(self, bench: Bench, stream: Stream, wanted: str) -> Model | None:
        """The running model or the bench file's, whichever has that hash."""
        if wanted not in self._models:
            found = []
            with contextlib.suppress(UserError):
                now = self._control.running(bench.name)
                found.append(
                    parse_model(now["model"]) if now["model"] else expert_model(bench, stream, now["rules"])
                )
            if not found or found[0].hash != wanted:
                with contextlib.suppress(UserError):
                    found.append(load_model(bench.model) if bench.model else expert_model(bench, stream))
            if len(self._models) >= MAX_MODELS:
                del self._models[next(iter(self._models))]
            self._models |= {model.hash: model for model in found[-1:]}
        return self._models.get(wanted)
