"""The PCA-DBRB paper's antecedents (equations 11 and 12), and how far its rule base may be trusted.

Reference points cut each attribute into intervals, and so the input space into cells. A discrete rule base
has a rule for each cell. A continuous one has a rule at each corner, and only the corners of one cell fire
together. Cells and rules are numbered with the last attribute changing fastest.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...processing.signals import Flags, Floats, Indices
from .rulebase import Activation

NEAR_SPANS, FAR_SPANS = 0.25, 1.0
"""Between these distances outside the reference points, in spans, belief fades to nothing."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Inputs are `(rows, attributes)`."""

    continuous: bool
    points: Floats
    """Each attribute's reference points, rising from its least to its greatest value, laid end to end."""
    counts: Indices
    """How many reference points each attribute has."""
    spans: Floats
    """For each attribute, the unit in which a distance outside its reference points is measured."""
    attribute_weights: Floats
    trust: Floats
    """The share of belief that each cell may assign: 0 where no training data reached it."""

    def __post_init__(self) -> None:
        sizes = map(len, (self.points, self.spans, self.attribute_weights, self.trust))
        wanted = self.counts.sum(), len(self.counts), len(self.counts), math.prod((self.counts - 1).tolist())
        if self.counts.min() < 2 or tuple(sizes) != wanted:
            raise ValueError("the rule base's arrays do not fit its reference points")

    @property
    def rules(self) -> int:
        return math.prod(self.counts.tolist()) if self.continuous else len(self.trust)

    @cached_property
    def references(self) -> list[Floats]:
        """Each attribute's reference points."""
        return np.split(self.points, np.cumsum(self.counts)[:-1])

    def cells(self, inputs: Floats) -> Indices:
        return self._cell_strides @ self._intervals(inputs)

    def matches(self, inputs: Floats) -> tuple[Indices, Floats]:
        """The rules that fire, `(fired, rows)`, and each one's match with each attribute, on a last axis."""
        if not self.continuous:
            return self.cells(inputs)[None], np.ones((1, *inputs.shape))
        rules, upper = self._corners(inputs)
        return rules, np.where(self._is_upper[:, None], upper.T, 1 - upper.T)

    def activate(self, inputs: Floats, rule_weights: Floats) -> Activation:
        if not self.continuous:
            return Activation(self.cells(inputs)[None], np.ones((1, len(inputs))))
        rules, upper = self._corners(inputs)
        powers = self.attribute_weights[:, None] / self.attribute_weights.max()
        factors = np.where(self._is_upper[:, :, None], upper**powers, (1 - upper) ** powers)
        weights = factors.prod(axis=1) * rule_weights[rules]
        return Activation(rules, weights / weights.sum(axis=0))

    def familiarity(self, inputs: Floats) -> Floats:
        """For each row, from 1 among the reference points to 0 when it is far away or NaN."""
        lowest, highest = self._ends
        outside = (np.maximum(lowest - inputs, inputs - highest) / self.spans).max(axis=1)
        fading: Floats = np.fmax(np.minimum((FAR_SPANS - outside) / (FAR_SPANS - NEAR_SPANS), 1.0), 0.0)
        return fading

    def earned(self, inputs: Floats) -> Floats:
        """The share of its beliefs that training gives ground for, `(rows, 1)`. The paper keeps them all."""
        return (self.trust[self.cells(inputs)] * self.familiarity(inputs))[:, None]

    def _intervals(self, inputs: Floats) -> Indices:
        """`(attributes, rows)`."""
        if inputs.shape[1] != len(self.counts):
            raise ValueError(f"the rule base has {len(self.counts)} attributes, not {inputs.shape[1]}")
        columns = zip(self.references, inputs.T, strict=True)
        return np.array([points[1:-1].searchsorted(values, "right") for points, values in columns])

    def _corners(self, inputs: Floats) -> tuple[Indices, Floats]:
        """The rules at the corners of each row's cell, and the match with each interval's upper point."""
        intervals, strides = self._intervals(inputs), self._rule_strides
        below = intervals + self._firsts[:, None]
        low, high = self.points[below], self.points[below + 1]
        upper = np.fmin(np.fmax((inputs.T - low) / (high - low), 0.0), 1.0)
        return strides @ intervals + (self._is_upper @ strides)[:, None], upper

    @cached_property
    def _firsts(self) -> Indices:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def _is_upper(self) -> Flags:
        """`(corners, attributes)`: whether a corner lies at the attribute's upper point."""
        return np.indices((2,) * len(self.counts)).reshape(len(self.counts), -1).T.astype(bool)

    @cached_property
    def _cell_strides(self) -> Indices:
        return _strides(self.counts - 1)

    @cached_property
    def _rule_strides(self) -> Indices:
        return _strides(self.counts)

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        return self.points[self._firsts], self.points[self._firsts + self.counts - 1]


def _strides(sizes: Indices) -> Indices:
    return np.asarray(sizes.prod() // sizes.cumprod())
