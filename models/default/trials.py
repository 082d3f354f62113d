"""Trials within the training data: the leads of windows that the reduction was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...configs.recipes import Setup
from ...processing.operating import greatest_load, load_ranges, speed_ranges
from ...processing.signals import Flags, Floats, Indices
from .. import lda
from ..contracts import Examples
from .coverage import Coverage

MAX_FOLDS = 6
"""For each kind of trial, so that time grows only with the data."""
UNTRAINED_ODDS = np.array([0.5, 0.2, 0.2])
"""How much a window counts when its own label is hidden, which shows how an untrained state looks. By grade
of operating point: a poor match at a new one is mostly that point's doing."""


@dataclass(frozen=True)
class Trials:
    """One row for each held-out window of each trial. Labels are numbered in their sorted order."""

    nearest: Indices
    lead: Floats
    point: Indices
    """The grade of its operating point, for the nearest label."""
    distance: Floats
    truth: Indices
    """The right label, or the number of labels where the trial lacks it."""
    weight: Floats
    """Neighbouring windows say much the same, so the weights add up to about one for each recording."""


def run_trials(setup: Setup, examples: Examples) -> Trials:
    """Hold out stretches of time, recordings, parts, speeds and loads in turn."""
    labels, targets = np.unique(examples.labels, return_inverse=True)
    shares = len(np.unique(examples.recordings)) / len(labels) / np.bincount(targets)[targets]
    kinds, found = list(_folds(examples, targets)), []
    for folds in kinds:
        for fold in np.unique(folds[folds >= 0]):
            train, test = examples.part(folds != fold), examples.part(held := folds == fold)
            if (reduction := lda.fit(setup, train)) is None:
                continue
            coverage, known = Coverage.of(train), np.searchsorted(labels, reduction.labels)
            own = targets[held, None] == known
            truth = np.where(own.any(axis=1), targets[held], len(labels))
            ways: list[tuple[Flags | None, Indices]] = [(None, truth)]
            if len(known) > 2:
                ways.append((own, np.full_like(truth, len(labels))))
            for hidden, right in ways:
                reduced = np.nan_to_num(reduction.transform(test.features, hidden), nan=-1.0)
                nearest = reduced[:, :-1].argmax(axis=1)
                speeds, loads = test.column(lda.SPEED).tolist(), test.column("load").tolist()
                point = list(map(coverage.grade, nearest.tolist(), speeds, loads))
                weight = np.where(right < len(labels), 1.0, UNTRAINED_ODDS[point]) * shares[held] / len(kinds)
                lead = reduced[:, :-1].max(axis=1)
                found.append((known[nearest], lead, point, reduced[:, -1], right, weight))
    return Trials(*map(np.concatenate, zip(*found, strict=True)))


def _folds(examples: Examples, targets: Indices) -> Iterator[Indices]:
    """For each kind of trial that the data allow, each window's fold: -1 if it is never held out."""
    place = _rank_within(examples.recordings, np.arange(len(targets)))
    thirds = 3 * place // np.bincount(examples.recordings)[examples.recordings]
    yield (thirds + examples.recordings) % 3

    recordings, parts = (_rank_within(targets, keys) for keys in (examples.recordings, examples.groups))
    if recordings.max() > parts.max():  # Else each recording is a part of its own.
        yield np.where(np.isin(targets, targets[recordings > 0]), (recordings + targets) % 3, -1)
    if parts.max() > 0:
        order = np.unique(targets * (parts.max() + 1) + parts, return_inverse=True)[1]
        yield np.where(np.isin(targets, targets[parts > 0]), order % MAX_FOLDS, -1)

    load = examples.column("load")
    for ranges in (speed_ranges(examples.column(lda.SPEED)), load_ranges(load, greatest_load(load))):
        if len(ranges) > 1:
            folds = np.empty(len(targets), np.int64)
            for number, rows in enumerate(ranges):
                folds[rows] = number * min(MAX_FOLDS, len(ranges)) // len(ranges)
            yield folds


def _rank_within(sets: Indices, keys: Indices) -> Indices:
    """Each window's key, numbered from 0 within its set."""
    ranks = np.empty(len(sets), np.int64)
    for each in np.unique(sets):
        ranks[sets == each] = np.unique(keys[sets == each], return_inverse=True)[1]
    return ranks
