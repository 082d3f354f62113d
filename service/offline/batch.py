"""`train` and `evaluate`, as Python functions. The commands call these."""

import json
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from ...configs.bench import Bench, SignalOptions
from ...configs.errors import UserError
from ...configs.load import validate
from ...models.model import Model
from ...models.modelfile import save_model
from ..arguments import FilePath, bench_from, model_from
from .corpus import Corpus, load_corpus
from .dataset import Dataset, build_dataset
from .evaluation import Evaluation, cross_validate, score_model
from .folds import choose_folds, column_values
from .training import data_notes, fit_all
from .vetting import refuse_defects
from .workers import Workers, open_workers

READING = {*SignalOptions.model_fields, "rpm", "rpm_range", "ppr", "load", "controller"}
"""The settings that say how recordings are read, and not what the machine is."""

log = logging.getLogger(__name__)


def train(
    manifests: FilePath | Iterable[FilePath],
    *,
    out: FilePath | None = None,
    recipe: str | None = None,
    bearing: Any = None,
    insist: bool = False,
    config: Bench | FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Model:
    """A model of the manifests' labelled recordings, also saved to `out` if that is given.

    A `healthy` recording that shows a bearing defect is refused, unless you `insist`.
    """
    bench, paths = bench_from(config, {"recipe": recipe, "bearing": bearing, **settings}), _paths(manifests)
    with open_workers(jobs, scheduler) as workers:
        readings = {str(path.resolve()): reading_of(bench) for path in paths}
        model, _ = fit_corpus(load_corpus(paths, bench, workers), readings, workers, insist=insist)
    if out is not None:
        save_model(model, Path(out))
    return model


def fit_corpus(
    corpus: Corpus, readings: dict[str, str], workers: Workers, *, insist: bool
) -> tuple[Model, Dataset]:
    """`readings` gives each of the corpus's manifests, and its `reading_of`."""
    dataset = build_dataset(corpus, workers)
    if not insist:
        refuse_defects(dataset, workers)
    model, notes = fit_all(dataset, workers), tuple(data_notes(dataset))
    for note in notes:
        log.warning("%s", note)
    origin = replace(
        model.provenance, manifests=tuple(readings), readings=tuple(readings.values()), notes=notes
    )
    return replace(model, provenance=origin), dataset


def reading_of(bench: Bench) -> str:
    return bench.model_dump_json(include=READING, exclude_defaults=True)


def evaluate(
    manifests: FilePath | Iterable[FilePath],
    *,
    hold_out: str | None = None,
    split: Literal["group", "recording", "paper"] | None = None,
    model: Model | FilePath | None = None,
    recipe: str | None = None,
    bearing: Any = None,
    config: Bench | FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Evaluation:
    """Score a recipe with each value of the column `hold_out` held out in turn, or a finished `model`."""
    if sum(way is not None for way in (hold_out, split, model)) > 1 or (model and recipe):
        raise UserError(
            "Choose one: hold_out or split trains a recipe in each fold, while model scores a model"
        )
    if split not in (None, "group", "recording", "paper"):
        raise UserError(f"There is no split {split!r}: use group, recording or paper")
    bench = bench_from(config, {"recipe": recipe, "bearing": bearing, **settings})
    finished = model_from(model, bench) if model else None
    with open_workers(jobs, scheduler) as workers:
        corpus = load_corpus(_paths(manifests), bench, workers, finished.setup if finished else None)
        if finished:
            return score_model(build_dataset(corpus, workers, finished.path), finished)
        if hold_out is not None:
            column_values(corpus, hold_out)  # A mistake shows now, not after all the measuring.
        dataset = build_dataset(corpus, workers)
        return cross_validate(dataset, choose_folds(dataset, hold_out, split), workers)


def _paths(manifests: FilePath | Iterable[FilePath]) -> list[Path]:
    return [Path(manifests)] if isinstance(manifests, str | os.PathLike) else list(map(Path, manifests))


def with_reading(bench: Bench, reading: str) -> Bench:
    """The bench's machine, with no source or model, and the options that `reading_of` gave."""
    left_out = {*READING, "source", "output", "model", "rules"}
    machine = bench.model_dump(mode="json", exclude_unset=True, exclude=left_out)
    return validate(Bench, machine | json.loads(reading))
