"""Training a running bench's model again with more recordings, and checking that nothing was lost by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...acquisition.manifest import entries_so_far
from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.recipes import Setup, Stages, choose_stages
from ...models.contracts import UNKNOWN, RuleTable
from ...models.model import Model, needs_healthy, untrained_model
from ...models.verdict import verdict
from ...processing.signals import Flags
from ..messages import BaselinePoint
from ..tutor import BaselineTutor
from .batch import fit_corpus, reading_of, with_reading
from .corpus import Corpus, Item, load_corpus
from .dataset import Dataset, build_dataset
from .training import judge_rows
from .workers import Workers

SLACK = 0.02
"""The share of a label's windows that may turn worse, since any two fits differ in a few."""
SPEED_SLACK = 1.1


@dataclass(frozen=True)
class Retrained:
    model: Model
    verdicts: RuleTable
    losses: list[str]
    """How it is worse than the running model. Empty if it is not."""


def retrain(
    bench: Bench,
    rules: str | None,
    running: Model | None,
    labelled: Path,
    more: Sequence[Path],
    workers: Workers,
    *,
    coverage: Sequence[BaselinePoint],
    insist: bool,
) -> Retrained:
    """Train on the `running` model's manifests, the page's `labelled` one and `more`.

    `coverage` is that of the baseline which the bench has now, trained or learned.
    """
    trained = running.provenance if running else None
    readings = dict(zip(trained.manifests, trained.readings, strict=False)) if trained else {}
    readings |= {str(path.resolve()): reading_of(bench) for path in more}
    if lost := [name for name in readings if not Path(name).is_file()]:
        if not more:
            raise UserError(
                f"The running model was trained on {lost[0]}, which is gone: add its new place to the command"
            )
        readings = {name: reading for name, reading in readings.items() if name not in lost}
    readings.pop(str(labelled.resolve()), None)
    if any(entry.label for entry in entries_so_far(labelled)):
        readings[str(labelled.resolve())] = "{}"  # The page saves signal as it was diagnosed.
    if not readings:
        raise UserError("Nothing is labelled yet: label a capture on the page, or name a manifest")

    corpus = _corpus(readings, bench, rules, running, workers)
    model, dataset = fit_corpus(corpus, readings, workers, insist=insist)
    expert = corpus.setup.model_copy(update={"stages": choose_stages("default", Stages())})
    running = running or untrained_model(expert)
    verdicts, losses = _compare(running, model, dataset, workers)
    if lost or not running.provenance.manifests:  # Else whatever is left out was taken out on purpose.
        losses += _forgotten(running, model, coverage)
    return Retrained(model, verdicts, losses)


def _corpus(
    readings: dict[str, str], bench: Bench, rules: str | None, running: Model | None, workers: Workers
) -> Corpus:
    """Each manifest is read with its own options. The model is of the bench as it is now."""
    setup = _setup(bench, rules, running.setup) if running else None
    items: list[Item] = []
    for name, reading in readings.items():
        part = load_corpus([Path(name)], with_reading(bench, reading), workers, setup)
        setup = setup or part.setup.model_copy(update={"rules": rules})
        items += part.items
    assert setup is not None
    return Corpus(tuple(items), setup)


def _setup(bench: Bench, rules: str | None, running: Setup) -> Setup:
    """The running model's, with whatever the bench file says."""
    chooses_stages = bench.model_fields_set & {"recipe", "stages"}
    return running.model_copy(
        update={
            "stages": choose_stages(bench.recipe, bench.stages) if chooses_stages else running.stages,
            "bearings": bench.bearing or running.bearings,
            "motor": running.motor.model_copy(update=bench.motor.model_dump(exclude_unset=True)),
            "rules": rules or running.rules,
        }
    )


def _forgotten(running: Model, model: Model, coverage: Sequence[BaselinePoint]) -> list[str]:
    """What the running model was taught from signal that is not at hand. No score shows its loss."""
    before, after = running.provenance, model.provenance
    if missing := set(before.recordings) - set(after.recordings):
        return [
            f"It lacks {len(missing)} of the running model's recordings. Add their manifest to the command."
        ]
    old = [point["speed_rpm"] for point in coverage if point["usable"]]
    new = [point["speed_rpm"] for point in BaselineTutor(model).coverage({})]
    if not new and not before.windows:
        return ["It has no baseline, and would not learn one. Take a healthy sample on the page."]
    return [
        f"It has no baseline at {(low + high) / 2:.0f} rpm. Take a healthy sample there, on the page."
        for low, high in old
        if not any(low <= SPEED_SLACK * fastest and slowest <= SPEED_SLACK * high for slowest, fastest in new)
    ]


def _compare(running: Model, model: Model, dataset: Dataset, workers: Workers) -> tuple[RuleTable, list[str]]:
    """Earlier and new recordings are scored apart, so that a gain on the one hides no loss on the other."""
    corpus = dataset.corpus
    earlier = np.array([item.fingerprint in running.provenance.recordings for item in corpus.items])
    before, after = (_outcomes(each, dataset, workers) for each in (running, model))
    rows, losses = [], []
    for label in np.unique(dataset.labels).tolist():
        for age, of_age in (("earlier", earlier), ("new", ~earlier)):
            if not (own := (dataset.labels == label) & of_age[dataset.recordings] & dataset.good).any():
                continue
            right, wrong = (
                [float(flags[own].mean()) for flags in pair] for pair in zip(before, after, strict=True)
            )
            shares = [f"{100 * old:.0f} % -> {100 * new:.0f} %" for old, new in (right, wrong)]
            rows.append((label, age, str(own.sum()), *shares))
            if right[1] < right[0] - SLACK or wrong[1] > wrong[0] + SLACK:
                losses.append(f"It does worse on the {age} recordings of {label}. Check the labels.")
    columns = ("Label", "Recordings", "Windows", "Right", "Wrong")
    return RuleTable("Verdicts: running model -> new model", columns, tuple(rows)), losses


def _outcomes(model: Model, dataset: Dataset, workers: Workers) -> tuple[Flags, Flags]:
    """Which windows get the right verdict, and which a wrong one."""
    if model.setup != dataset.corpus.setup or needs_healthy(model.setup):
        dataset = build_dataset(Corpus(dataset.corpus.items, model.setup), workers, model.path, quiet=True)
    beliefs = judge_rows(model, dataset, np.ones(len(dataset.recordings), bool))
    verdicts = np.array([verdict(model.labels, row) for row in beliefs.tolist()])
    return verdicts == dataset.labels, (verdicts != dataset.labels) & (verdicts != UNKNOWN)
