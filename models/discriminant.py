"""One shrinkage discriminant: each label's mean, and the scatter within labels that they share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..processing.signals import Floats, Indices

RANK = 40
"""How many directions of scatter are modelled, so that cost grows linearly with the features."""
SPEED_RIDGE = 0.003
"""A variance of log speed. Speeds within about 5 % of each other say little of a trend."""
LEAST_SCATTER = 1e-4
"""The share of a feature's variance that counts as scatter even if no label shows any."""


class _Metric:
    """Mahalanobis distances to the means, over the features that are present.

    The squared length of `u` is `|u|^2 - |u @ basis|^2`, by Woodbury's identity.
    """

    def __init__(self, means: Floats, loadings: Floats) -> None:
        root = np.linalg.cholesky(np.eye(loadings.shape[1]) + loadings.T @ loadings)
        self._basis = np.linalg.solve(root, loadings.T).T
        pulls = means - means @ self._basis @ self._basis.T
        self._pulls, self._lengths = -2 * pulls.T, np.vecdot(means, pulls)
        self.separations = self.distances(means)

    def distances(self, scaled: Floats) -> Floats:
        """From `(rows, features)`, with 0 for those that are not present, to `(rows, labels)`."""
        along = scaled @ self._basis
        own = np.vecdot(scaled, scaled) - np.vecdot(along, along)
        distances: Floats = np.sqrt(np.maximum(scaled @ self._pulls + self._lengths + own[:, None], 0.0))
        return distances


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The covariance of the scaled features is `I + loadings @ loadings.T`."""

    name: str
    columns: Indices
    """The features that it reads."""
    centre: Floats
    """At a log speed of 0."""
    trend: Floats
    """Each feature's change with log speed."""
    gain: Floats
    """One over each feature's scatter; 0 for a feature that never varied."""
    means: Floats
    """`(labels, features)`, centred and scaled."""
    loadings: Floats
    """`(features, rank)`."""
    radius: float
    """The unit of a window's distance from the labels."""

    def scale(self, features: Floats, log_speed: Floats) -> Floats:
        """`(rows, all features)` to its own, in the units of `means`."""
        return (
            features.take(self.columns, axis=1) - self.centre - log_speed[:, None] * self.trend
        ) * self.gain

    def measure(self, features: Floats, log_speed: Floats) -> tuple[Floats, Floats]:
        """Distances from rows to labels, `(rows, labels)`, and between labels, `(rows, labels, labels)`.

        Features that are not finite are left out of both.
        """
        scaled = self.scale(features, log_speed)
        present, labels = np.isfinite(scaled), len(self.means)
        scaled = np.where(present, scaled, 0)
        if len(scaled) == 1:
            metric = self._metrics(present.tobytes())
            return metric.distances(scaled), metric.separations[None]
        distances, separations = np.empty((len(scaled), labels)), np.empty((len(scaled), labels, labels))
        patterns: dict[bytes, list[int]] = {}
        for row, flags in enumerate(present):
            patterns.setdefault(flags.tobytes(), []).append(row)
        for pattern, rows in patterns.items():
            metric = self._metrics(pattern)
            distances[rows], separations[rows] = metric.distances(scaled[rows]), metric.separations
        return distances, separations

    @cached_property
    def _metrics(self) -> Callable[[bytes], _Metric]:
        """For a pattern of present features. A few are kept, because a dead channel stays dead."""
        means, loadings = self.means, self.loadings

        def metric(pattern: bytes) -> _Metric:
            present = np.frombuffer(pattern, bool)
            return _Metric(means * present, loadings * present[:, None])

        return lru_cache(maxsize=8)(metric)

    def __getstate__(self) -> dict[str, object]:
        """For the processes that share out an evaluation."""
        return {key: value for key, value in vars(self).items() if key != "_metrics"}


def fit_discriminant(
    name: str,
    columns: Indices,
    features: Floats,
    targets: Indices,
    log_speed: Floats,
    *,
    shrinkage: float,
    follows_speed: bool,
) -> Discriminant:
    """Fit to `columns` of `(rows, features)`. `targets` run from 0 with none left out, and count alike.

    The correlations within labels are shrunk towards none by the share `shrinkage`.
    """
    from sklearn.utils.extmath import randomized_svd  # Only fitting pays for this import.

    member = (targets == np.arange(targets.max() + 1)[:, None]).astype(float)
    average = member / member.sum(axis=1, keepdims=True)
    weights = average.mean(axis=0)
    table = _fill(features[:, columns], member, targets)
    trend = np.zeros(len(columns))
    if follows_speed:
        offsets = log_speed - (average @ log_speed)[targets]
        trend = (weights * offsets) @ table / (weights @ offsets**2 + SPEED_RIDGE)
        table = table - np.outer(log_speed, trend)
    means = average @ table
    residuals = (table - means[targets]) * np.sqrt(weights)[:, None]
    scatter = np.sqrt(np.square(residuals).sum(axis=0) + LEAST_SCATTER * means.var(axis=0))
    gain = np.divide(1.0, scatter, out=np.zeros(len(scatter)), where=scatter > 1e-9)
    _, spreads, directions = randomized_svd(residuals * gain, RANK, n_iter=2, random_state=0)
    loadings = directions.T * spreads * np.sqrt((1 - shrinkage) / shrinkage)
    centre = means.mean(axis=0)
    means = (means - centre) * gain
    radius = float(_Metric(means, loadings).separations.max() + np.sqrt(len(columns)))
    return Discriminant(name, columns, centre, trend, gain, means, loadings, radius)


def leads(distances: Floats, separations: Floats) -> Floats:
    """How much nearer each label is than its nearest rival, as a share of the distance between the two.

    From `(..., labels)` and `(..., labels, labels)` to `(..., labels)`. The triangle inequality keeps a lead
    within -1 and 1. It is 1 at the label's mean and beyond it on the discriminant axis, as for a worse case
    of the fault. It is 0 on the boundary, and tends to 0 for a window that is far from every label, so that
    a family falls silent by itself in conditions that it has not seen. A label at distance NaN is no rival.
    """
    spans = np.where(np.eye(distances.shape[-1], dtype=bool), np.nan, np.maximum(separations, 1e-9))
    least: Floats = np.fmin.reduce((distances[..., None, :] - distances[..., None]) / spans, axis=-1)
    return least


def _fill(table: Floats, member: Floats, targets: Indices) -> Floats:
    """A missing value becomes its label's mean, else the mean of all, so that it tells no label apart."""
    present = np.isfinite(table)
    if present.all():
        return table
    sums, counts = member @ np.where(present, table, 0.0), member @ present
    overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), overall)
    return np.where(present, table, means[targets])
