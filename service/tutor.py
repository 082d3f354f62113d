"""Teaching a self-learned baseline, accepting it, and saying what any model's baseline covers."""

import math
from dataclasses import replace

from ..configs.errors import UserError
from ..models.contracts import Judgement
from ..models.default.classifier import FusedRules
from ..models.default.selfbaseline import FIXED_S, USABLE_S
from ..models.model import Model
from ..processing.signals import Floats, Memory
from .messages import BaselinePoint, BaselineState


class BaselineTutor:
    """Only the untrained expert rules learn. A trained baseline is fixed."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rules = rules = model.classifier if isinstance(model.classifier, FusedRules) else None
        self._pupil = rules.self_baseline if rules else None
        self._trained = rules.baseline.points.tolist() if rules and rules.baseline else []

    def teach(
        self, features: Floats | None, judgement: Judgement, memory: Memory, seconds: float, *, learn: bool
    ) -> BaselineState:
        """Takes a window that counts for so many seconds, and says how the baseline stands."""
        covered = judgement.departure is not None
        if not (self._rules and self._pupil):
            return {"state": "trained" if covered else "none", "points": len(self._trained)}
        if features is not None and learn:
            self._pupil.learn(memory, features, *self._rules.operating_point(features), seconds)
        elif features is not None and seconds:
            self._pupil.age(memory, *self._rules.operating_point(features), seconds)
        points = int((self._pupil.points(memory)[1] >= USABLE_S).sum())
        if features is None:
            return {"state": "none", "points": points}
        return {"state": "learned" if covered else "learning" if learn else "held", "points": points}

    def coverage(self, memory: Memory) -> list[BaselinePoint]:
        """Slowest first."""
        if self._pupil is None:
            return [_coverage(bounds, None) for bounds in self._trained]
        bounds, seconds = self._pupil.points(memory)
        return [_coverage(*point) for point in sorted(zip(bounds.tolist(), seconds.tolist(), strict=True))]

    def accepted(self, memory: Memory) -> Model:
        """The model that takes what has been learned as healthy."""
        if not (self._rules and self._pupil and (baseline := self._pupil.usable(memory))):
            raise UserError(f"No baseline is ready: run the motor for {USABLE_S:g} s at each operating point")
        return replace(self._model, classifier=replace(self._rules, baseline=baseline), stored_hash=None)


def _coverage(bounds: list[float], seconds: float | None) -> BaselinePoint:
    return {
        "speed_rpm": bounds[:2],
        "load": None if math.isnan(bounds[2]) else bounds[2:],
        "seconds": seconds,
        "usable": seconds is None or seconds >= USABLE_S,
        "fixed": seconds is None or seconds >= FIXED_S,
    }
