"""One window in, one diagnosis message out: the path that replay and the daemon's workers share."""

import logging
import math
from dataclasses import replace
from typing import cast

import numpy as np

from ..configs.bench import Bench
from ..configs.load import MAX_FILE_BYTES
from ..configs.reading import read_text
from ..configs.recipes import Setup, Stages, choose_stages
from ..models import growth
from ..models.contracts import HEALTHY, UNKNOWN, Judgement
from ..models.default.classifier import FusedRules
from ..models.default.why import Explanation, explain
from ..models.measurer import Measured, Measurer
from ..models.model import FeaturePath, Model, untrained_model
from ..models.registry import check_stages
from ..models.severity import Grade, grade, is_sound
from ..models.verdict import unassigned_belief, verdict
from ..processing.condition import Condition
from ..processing.signals import Memory, Stream, Window
from .messages import VERSION, Diagnosis, Growth, Sensor
from .tutor import BaselineTutor

log = logging.getLogger(__name__)


def bench_setup(bench: Bench, stream: Stream) -> Setup:
    """What a model for this bench and stream carries."""
    stages = choose_stages(bench.recipe, bench.stages)
    check_stages(stages)
    return Setup(
        stages=stages,
        rate_hz=stream.rate_hz,
        channels=tuple(replace(channel, full_scale=None) for channel in stream.channels),
        turns=bench.turns,
        bearings=bench.bearing,
        motor=bench.motor,
        rules=rules_text(bench),
    )


def expert_model(bench: Bench, stream: Stream, rules: str | None = None) -> Model:
    """The model that is used when none is named: the built-in expert rules, or the bench's own.

    `rules` is the text of the bench's own, for a process that cannot reach their file.
    """
    untrained = bench.model_copy(update={"recipe": "default", "stages": Stages(), "rules": None})
    setup = bench_setup(untrained, stream)
    return untrained_model(setup.model_copy(update={"rules": rules_text(bench) if rules is None else rules}))


def warn_of_unused_settings(bench: Bench, setup: Setup) -> None:
    """Tell the user of settings that only take effect in training, and that this model lacks."""
    for key, differs in {
        "bearing": bool(bench.bearing) and not setup.bearings,
        "rules": bench.rules is not None and rules_text(bench) != setup.rules,
    }.items():
        if differs:
            log.warning("The model was trained without this `%s` setting: train again to use it.", key)


class BenchDiagnoser:
    """Diagnoses one stream's windows. Its beliefs depend only on the window and the memory."""

    def __init__(self, bench: Bench, stream: Stream, model: Model | None) -> None:
        self.model = model or expert_model(bench, stream)
        self._bench, self._limits = bench.name, bench.limits
        self.baseline = BaselineTutor(self.model)
        self.measurer = Measurer(bench, stream, _path_of(self.model))

    def diagnose(
        self, window: Window, memory: Memory, sequence: int, *, time: float | None = None, learn: bool = True
    ) -> Diagnosis:
        """The window's message, in plain types and without NaN. Updates `memory`.

        `time` is when it ends, where there is a clock. Pass `learn=False` while the motor is in alarm.
        """
        measured = window, *self.measurer.measure(window, memory)
        return self.conclude(measured, memory, sequence, time=time, learn=learn)

    def conclude(
        self, measured: Measured, memory: Memory, sequence: int, *, time: float | None, learn: bool
    ) -> Diagnosis:
        """`diagnose`, for a window that has been measured."""
        model, (window, condition, features) = self.model, measured
        if features is None:
            judgement = Judgement(
                np.zeros(len(model.labels)), ("the signal allows no diagnosis",), judged=False
            )
        else:
            judgement = model.judge(features, memory, degraded=not condition.usable.all())
        beliefs: list[float] = judgement.beliefs.tolist()
        named = verdict(model.labels, beliefs)
        is_fault = named not in (HEALTHY, UNKNOWN)
        graded = grade(window, judgement, named, condition, self._limits, memory)
        may_learn = learn and is_sound(window, condition, judgement)
        # A stated speed can seem to change by chance, which must not keep a baseline open to damage.
        counted_s = window.duration_s if may_learn or condition.state == "changing" else 0
        checked = judgement.checked
        if checked is None:
            checked = tuple(label for label in model.labels if label != HEALTHY and any(beliefs))
        dead = [
            f"sensor {each.name}, which is {each.status}"
            for each, ok in zip(condition.sensors, condition.usable, strict=True)
            if not ok and features is not None
        ]
        doubt = [window.speed_doubt] if window.speed_doubt and not is_fault else []
        return {
            "type": "diagnosis",
            "version": VERSION,
            "bench": self._bench,
            "sequence": sequence,
            "first_sample": int(window.first_sample),
            "samples": window.samples,
            "rate_hz": float(window.rate_hz),
            "after_gap": bool(window.after_gap),
            "speed_rpm": _finite(judgement.speed_rpm) or float(window.speed_rpm),
            "speed_source": window.speed_source,
            "load": window.load,
            "state": condition.state,
            "quality": condition.quality,
            "sensors": [cast(Sensor, dict(vars(sensor))) for sensor in condition.sensors],
            "beliefs": dict(zip(model.labels, beliefs, strict=True)),
            "unassigned": unassigned_belief(beliefs),
            "verdict": named,
            "severity": graded.severity,
            "health_index": graded.health_index,
            "sudden": graded.sudden,
            "growth": _growth(graded, window, condition, memory, time),
            "baseline": self.baseline.teach(features, judgement, memory, counted_s, learn=may_learn),
            "sensor": judgement.sensor if is_fault or (judgement.departure or 0) >= 1 else None,
            "part": judgement.part if is_fault else None,
            "checked": list(checked),
            "unchecked": [*dead, *judgement.unchecked],
            "departure": _finite(judgement.departure),
            "reasons": doubt or list(judgement.reasons),
            "rules": list(judgement.rules),
            "model": model.hash,
        }

    def explain(self, window: Window, memory: Memory) -> Explanation | None:
        """The evidence behind `diagnose`, if the default classifier judged the window."""
        memory = dict(memory)
        seen = self.measurer.observe(window, memory)[1]
        return None if seen is None else explain(self.model, seen, memory)


def _path_of(model: Model) -> FeaturePath:
    """Its path, less the fingerprints where no rule reads them."""
    rules = model.classifier
    unread = isinstance(rules, FusedRules) and not rules.reads_fingerprints
    return replace(model.path, fingerprints=not unread)


def _growth(
    graded: Grade, window: Window, condition: Condition, memory: Memory, time: float | None
) -> Growth | None:
    if condition.state == "stopped":
        growth.pause(memory)
    if graded.health_index is None or condition.state == "stopped":
        return None
    change = growth.follow(memory, graded.health_index, graded.damage, window.duration_s, time)
    if change is None:
        return None
    left_s = list(change.left_s) if change.left_s else None
    return {"since": change.since, "for_s": change.for_s, "per_hour": change.per_hour, "left_s": left_s}


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def rules_text(bench: Bench) -> str | None:
    """The text of the bench's own expert rules, if it has any."""
    return None if bench.rules is None else read_text(bench.rules, "rules file", MAX_FILE_BYTES)
