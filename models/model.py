"""A model: the four fitted stages that turn a window into beliefs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..configs.recipes import Setup
from ..processing.observation import Observation
from ..processing.signals import Floats, Indices, Memory, Window
from .contracts import HEALTHY, Classifier, Examples, Extractor, Filter, Judgement, Reduction, State
from .encoding import content_hash
from .registry import stage_module, stage_modules


@dataclass(frozen=True)
class FeaturePath:
    """The one way from a window to its features, for training, evaluation, replay and the daemon."""

    setup: Setup
    filters: tuple[Filter, ...] = ()
    fingerprints: bool = True
    """False leaves those of the features `evidence` missing."""

    @cached_property
    def extractor(self) -> Extractor:
        module = stage_module("features", self.setup.stages)
        extractor: Extractor = (module.build if self.fingerprints else module.build_lean)(self.setup)
        return extractor

    def denoise(self, seen: Observation) -> Observation:
        for each in self.filters:
            seen = each.apply(seen)
        return seen

    def measure(self, seen: Observation, memory: Memory) -> Floats:
        """The features, `(len(extractor.names),)`."""
        return self.extractor.extract(self.denoise(seen), memory)


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on."""

    windows: dict[str, int] = field(default_factory=dict)
    """How many windows each label had."""
    recordings: tuple[str, ...] = ()
    """A fingerprint of each recording, so that a score on the training data can be marked."""
    manifests: tuple[str, ...] = ()
    """Where the recordings were listed, so that it can be trained again with more."""
    readings: tuple[str, ...] = ()
    """For each manifest, the options that its recordings were read with, as JSON."""
    notes: tuple[str, ...] = ()
    """What the user should know of them."""


@dataclass(frozen=True)
class Model:
    """All that is needed to diagnose a stream. With no provenance it holds expert rules alone."""

    path: FeaturePath
    inputs: tuple[str, ...]
    """The features that the reduction was fitted to. They are picked by name, so others may be added."""
    reduction: Reduction | None
    classifier: Classifier
    provenance: Provenance = field(default_factory=Provenance)
    stored_hash: str | None = None

    @property
    def setup(self) -> Setup:
        return self.path.setup

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classifier.labels

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the model's content, in hex, as its file states it."""
        return self.stored_hash or content_hash(self.state())

    @cached_property
    def columns(self) -> Indices:
        """Where the `inputs` lie among the extractor's features."""
        places = {name: place for place, name in enumerate(self.path.extractor.names)}
        if lacking := [name for name in self.inputs if name not in places]:
            raise ValueError(f"this release does not measure its feature {lacking[0]}")
        return np.array([places[name] for name in self.inputs], np.int64)

    def reduce(self, features: Floats) -> Floats:
        """From `(windows, features)` to what the classifier reads."""
        picked = features.take(self.columns, axis=1)
        return picked if self.reduction is None else self.reduction.transform(picked)

    def judge(self, features: Floats, memory: Memory, *, degraded: bool = False) -> Judgement:
        """One window's beliefs: finite, not negative and summing to at most 1, whatever its features.

        A `degraded` window lacks a sensor, which might have shown a fault, so it is never healthy.
        """
        judgement = self.classifier.judge(features, self.reduce(features[None])[0], memory)
        beliefs = np.maximum(judgement.beliefs, 0.0)
        if not (total := float(beliefs.sum())) < np.inf:
            return Judgement(np.zeros(len(self.labels)))
        if degraded and HEALTHY in self.labels:
            healthy = self.labels.index(HEALTHY)
            judgement = replace(judgement, clean=judgement.clean or beliefs.item(healthy) > 0.5)
            beliefs[healthy] = 0
        return replace(judgement, beliefs=beliefs / max(total, 1.0))

    def state(self) -> State:
        return {
            "setup": self.setup.model_dump(mode="json"),
            "provenance": vars(self.provenance),
            "features": self.inputs,
            "filters": [each.state() for each in self.path.filters],
            "reduction": self.reduction and self.reduction.state(),
            "classifier": self.classifier.state(),
        }


def restore_model(state: State, stored_hash: str) -> Model:
    """The model that gave this `state`."""
    setup, trained = Setup.model_validate(state["setup"]), state["provenance"]
    filters = zip(stage_modules("filter", setup.stages), state["filters"], strict=True)
    path = FeaturePath(setup, tuple(module.restore(setup, own) for module, own in filters))
    reduction = state["reduction"] and stage_module("reduction", setup.stages).restore(
        setup, state["reduction"]
    )
    classifier = stage_module("classifier", setup.stages).restore(setup, state["classifier"])
    provenance = Provenance(
        trained["windows"], **{key: tuple(own) for key, own in trained.items() if key != "windows"}
    )
    model = Model(path, tuple(state["features"]), reduction, classifier, provenance, stored_hash)
    _ = model.columns  # A feature that is lacking shows now, and not with the first window.
    return model


def needs_healthy(setup: Setup) -> bool:
    """Whether a filter is fitted to healthy windows, so that features depend on the training set."""
    return any(module.NEEDS_HEALTHY for module in stage_modules("filter", setup.stages))


def fit_path(setup: Setup, healthy: Sequence[Window] = ()) -> FeaturePath:
    """The feature path, with its filters fitted to the `healthy` windows if they need them."""
    return FeaturePath(
        setup, tuple(each.fit(setup, healthy) for each in stage_modules("filter", setup.stages))
    )


def fit_model(path: FeaturePath, examples: Examples, recordings: Sequence[str] = ()) -> Model:
    """Fit the reduction and the classifier to features from `path`. `recordings` are fingerprints."""
    setup = path.setup
    reducer = stage_module("reduction", setup.stages)
    reduction: Reduction | None = reducer and reducer.fit(setup, examples)
    classifier = stage_module("classifier", setup.stages).fit(setup, examples, reduction)
    labels, counts = np.unique(examples.labels, return_counts=True)
    windows = dict(zip(labels.tolist(), counts.tolist(), strict=True))
    provenance = Provenance(windows, tuple(sorted(set(recordings))))
    return Model(path, examples.names, reduction, classifier, provenance)


def untrained_model(setup: Setup) -> Model:
    """The default recipe's expert rules, with nothing learned."""
    return Model(fit_path(setup), (), None, stage_module("classifier", setup.stages).untrained(setup))
