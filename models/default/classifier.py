"""The classifier `fused-dbrb`: expert rules and learned rules, fused by evidential reasoning."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...configs.recipes import Setup
from ...processing.evidence.extractor import EvidenceExtractor, build
from ...processing.signals import Flags, Floats, Memory
from ..contracts import HEALTHY, Judgement, RuleTable, State
from ..evidential import corroborate
from .baseline import Baseline
from .departures import Comparison, Departures
from .expert import ExpertRules
from .explanation import Case, Explainer
from .learned import LearnedRules
from .selfbaseline import SelfBaseline

BUILD_UP_S = 2.0
"""How long a steady sign takes to earn most of what it can."""
HINT = 0.2
"""What is left of an unfamiliar window's beliefs: a lead for the engineer, but too little for a verdict."""
IN_EVERY_MOTOR = ("unbalance", "misalignment")
"""How much of these is too much takes healthy recordings, or the expert rules' limits."""

_PAST = "belief.past"


@dataclass(frozen=True, eq=False)
class FusedRules:
    """Expert rules alone; with healthy recordings, a baseline too; with faults, learned rules as well."""

    setup: Setup
    rules: str
    """The expert rules' text. It is stored, so that a model does not change when the built-in ones do."""
    baseline: Baseline | None = None
    learned: LearnedRules | None = None
    reliability: Floats | None = None
    """`(2, expert labels)`: how far the expert rules held in training, with a baseline and without."""

    def judge(self, features: Floats, reduced: Floats, memory: Memory) -> Judgement:
        case = self.examine(features, reduced, memory)
        expert, learned = self._withhold(case)
        beliefs = self._build_up(corroborate(expert, learned), case, memory)
        return self.explainer.judgement(case, beliefs, learned)

    def examine(self, features: Floats, reduced: Floats, memory: Memory | None = None) -> Case:
        """Fire both rule bases."""
        comparison = self._compare(features, memory or {})
        inputs = self.expert.inputs(features, comparison)
        case = Case(features, self.extractor.places, comparison, inputs, self.expert.infer(inputs))
        if self.learned is not None:
            case.learned_inputs = self.learned.inputs(reduced[:-1], *self.operating_point(features))
            case.activation = self.learned.base.activate(case.learned_inputs[None])
            case.familiar = self._is_familiar(case, self.learned, reduced.item(-1))
        return case

    def _compare(self, features: Floats, memory: Memory) -> Comparison:
        """With the trained baseline or, where nothing was trained, with any that the memory holds."""
        point = self.operating_point(features)
        if self.baseline is not None:
            return self._departures.compare(features, self.baseline.at(*point))
        reference = self.self_baseline and self.self_baseline.at(memory, *point)
        return self._departures.compare(features, reference) if reference else Comparison()

    def operating_point(self, features: Floats) -> tuple[float, float]:
        places = self.extractor.places
        return features.item(places["nominal_rpm"]), features.item(places["load"])

    def _is_familiar(self, case: Case, learned: LearnedRules, distance: float) -> bool:
        """Whether a window is near enough to the training recordings for the learned rules to speak."""
        assert case.learned_inputs is not None
        if self.baseline is None:  # It may be a sound motor, which they never saw.
            nearest = learned.labels[int(case.learned_inputs[0])]
            if nearest in IN_EVERY_MOTOR and not any(nearest in rule.then for rule in case.inference.rules):
                return False
            if case.inference.clean:
                return distance <= learned.usual_distance
        # At 1, it is as far off as the labels are from each other. A worse case of a fault keeps its lead.
        return bool(distance * (1 - case.learned_inputs[-1]) <= 1)

    def _withhold(self, case: Case) -> tuple[Floats, Floats]:
        """The two sources' beliefs, over all `labels`, less what is unfamiliar. Nothing else changes them."""
        learned = np.zeros(len(self.labels))
        reference, departure = case.comparison.reference, case.comparison.departure
        covered = reference is not None and reference.nearest.same
        trust = 1.0 if self.reliability is None else self.reliability[int(not covered)]
        expert = self._spread(case.inference.beliefs * trust)
        if self.learned and case.activation:
            trained, faults = len(self.learned.labels), ~self._healthy
            if case.familiar and departure is not None:  # They have weighed a mere rise already.
                plain = self._spread(self.expert.infer(self.expert.inputs(case.row, Comparison())).beliefs)
                expert[:trained] = np.where(faults, np.minimum(expert, plain), expert)[:trained]
            # They never saw the faults that only the expert rules know, and so cannot rule those out.
            untrained = expert[trained:].sum(where=faults[trained:])
            learned[:trained] = self.learned.base.fuse(case.activation)[0] * (1 - untrained)
            if not case.familiar:
                learned *= HINT
        if departure is None or self.baseline is None:  # Only a person's recordings say what is healthy.
            expert[self._healthy] = 0
        elif departure >= 1:  # The nearest trained state may be healthy while an untrained fault grows.
            expert[self._healthy] = learned[self._healthy] = 0
        if case["speed_doubt"]:  # Vibration names faults from orders, which rest on the speed.
            by_current = self._spread(case.inference.by_current * trust)
            return np.where(self._healthy, expert, by_current), learned * self._healthy
        return expert, learned

    def _build_up(self, beliefs: Floats, case: Case, memory: Memory) -> Floats:
        """A fault's belief of the last seconds corroborates the present one, and counts for no more."""
        faults = np.where(self._healthy, 0.0, beliefs)
        past = memory[_PAST] if memory.get(_PAST, np.empty(0)).shape == faults.shape else 0 * faults
        memory[_PAST] = faults + (past - faults) * math.exp(-case["window_s"] / BUILD_UP_S)
        return corroborate(beliefs, np.minimum(past, faults))

    def _spread(self, expert: Floats) -> Floats:
        """The expert rules' beliefs over all `labels`."""
        beliefs = np.zeros(len(self.labels))
        beliefs[self._expert_places] = expert
        return beliefs

    @cached_property
    def labels(self) -> tuple[str, ...]:
        learned = self.learned.labels if self.learned else ()
        return tuple(dict.fromkeys((*learned, *self.expert.labels)))

    @property
    def reads_fingerprints(self) -> bool:
        return self.learned is not None or not self.extractor.fingerprints.isdisjoint(self.expert.scales)

    @cached_property
    def extractor(self) -> EvidenceExtractor:
        return build(self.setup)

    @cached_property
    def expert(self) -> ExpertRules:
        return ExpertRules(self.rules, self.extractor)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.setup, self.labels, self.expert, self.learned)

    @cached_property
    def self_baseline(self) -> SelfBaseline | None:
        untrained = self.baseline is None and self.learned is None
        return SelfBaseline(self.extractor.features, self.setup.turns) if untrained else None

    @cached_property
    def _departures(self) -> Departures:
        baseline = self.baseline or self.self_baseline
        return Departures(self.extractor, baseline.names if baseline else (), frozenset(self.expert.scales))

    @cached_property
    def _expert_places(self) -> list[int]:
        return [self.labels.index(label) for label in self.expert.labels]

    @cached_property
    def _healthy(self) -> Flags:
        return np.array([label == HEALTHY for label in self.labels])

    def rule_tables(self) -> tuple[RuleTable, ...]:
        tables = [*self.expert.tables(), *(each.table() for each in (self.baseline, self.learned) if each)]
        if self.reliability is not None:
            shares = zip(self.expert.labels, *self.reliability.tolist(), strict=True)
            rows = tuple((label, f"{on:.2f}", f"{off:.2f}") for label, on, off in shares)
            columns = ("label", "with a baseline", "without")
            tables.append(RuleTable("Reliability of the expert rules in training", columns, rows))
        return tuple(tables)

    def state(self) -> State:
        parts = {
            "baseline": self.baseline and self.baseline.state(),
            "learned": self.learned and self.learned.state(),
        }
        return {"rules": self.rules, "reliability": self.reliability, **parts}

    def __getstate__(self) -> State:
        """For the processes that share out an evaluation: the fields, and nothing that is worked out."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
