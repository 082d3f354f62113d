"""One window's evidence in full: the spectra that were judged, and each rule that fired beside its limits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...processing.evidence.analysis import Analysis
from ...processing.observation import Observation
from ...processing.signals import Floats, Memory, Samples
from ..model import Model
from .classifier import FusedRules
from .explanation import Case


@dataclass(frozen=True)
class Premise:
    """One attribute of a rule that fired."""

    attribute: str
    phrase: str
    unit: str
    value: float | None
    limit: str
    """The values that the rule asks for, in words."""


@dataclass(frozen=True)
class FiredRule:
    name: str
    source: str
    premises: tuple[Premise, ...]
    then: dict[str, float]
    weight: float


@dataclass(frozen=True)
class JudgedSpectra:
    """Order spectra of the last turns, at the speed of the diagnosis."""

    channels: tuple[str, ...]
    """The usable vibration channels."""
    turns: int
    orders: Floats
    amplitude: Samples
    """`(channels, orders)`: of a sine, in the channel's unit."""
    depth: Samples
    """`(channels, bands, orders)`: each envelope's modulation, over its mean."""


@dataclass(frozen=True)
class Explanation:
    rules: tuple[FiredRule, ...]
    features: dict[str, float]
    """Each that could be measured, by its name."""
    baseline: dict[str, tuple[float, float]]
    """For each feature that the baseline watches, its usual value and the rise that it is allowed, in dB."""
    spectra: JudgedSpectra | None


def explain(model: Model, seen: Observation, memory: Memory) -> Explanation | None:
    """From the memory that the window was diagnosed with. None but for the default classifier."""
    if not isinstance(rules := model.classifier, FusedRules):
        return None
    analysis = rules.extractor.analyse(model.path.denoise(seen), memory)
    row = rules.extractor.measure(analysis)
    case = rules.examine(row, model.reduce(row[None])[0], memory)
    features = {
        name: value
        for name, value in zip(rules.extractor.names, row.tolist(), strict=True)
        if math.isfinite(value)
    }
    baseline = {}
    if (reference := case.comparison.reference) and reference.usual_db is not None:
        levels = zip(reference.names, reference.usual_db.tolist(), reference.limit_db.tolist(), strict=True)
        baseline = {name: (usual, limit) for name, usual, limit in levels if math.isfinite(usual)}
    return Explanation(tuple(_fired(rules, case)), features, baseline, _spectra(analysis))


def _spectra(analysis: Analysis) -> JudgedSpectra | None:
    if not analysis.rows:
        return None
    spectra = analysis.spectra
    return JudgedSpectra(
        channels=tuple(analysis.seen.channels[row].name for row in analysis.rows),
        turns=spectra.grid.turns,
        orders=np.arange(spectra.grid.size) / (spectra.grid.bins_per_order * analysis.speed.ratio),
        amplitude=np.sqrt(spectra.low),
        depth=np.sqrt(spectra.envelopes).reshape(spectra.channels, -1, spectra.grid.size),
    )


def _fired(rules: FusedRules, case: Case) -> Iterator[FiredRule]:
    scales, learned = rules.expert.scales, rules.learned
    values = {
        name: None if math.isnan(value) else value
        for name, value in zip(scales, case.expert_inputs.tolist(), strict=True)
    }
    for rule in case.inference.rules:
        premises = (
            Premise(name, *rules.explainer.meaning(name), values[name], scales[name].span(grades))
            for name, grades in rule.when.items()
        )
        yield FiredRule(rule.name, rule.source, tuple(premises), dict(rule.then), rule.weight)
    if learned and case.activation and case.learned_inputs is not None:
        for number in case.activation.rules.ravel().tolist():
            nearest, point, span, _ = learned.row(number)
            lead = Premise(
                "lead", f"lead of {nearest} over its nearest rival", "", case.learned_inputs.item(-1), span
            )
            name = f"{nearest} is nearest, at a {point} operating point"
            yield FiredRule(name, "learned", (lead,), learned.then(number), 1.0)
