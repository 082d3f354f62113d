"""Analytic evidential reasoning (ER): several weighted belief distributions fused into one."""

import numpy as np

from ..processing.signals import Floats

LEAST_MASS = 1e-12
"""Less combined mass than this is rounding error, which must not be scaled up into a belief."""
MOST_BELIEF = 0.999


def combine(beliefs: Floats, weights: Floats) -> Floats:
    """Fuse `beliefs`, `(..., rules, labels)`, under `weights`, `(..., rules)`, into `(..., labels)`.

    Equation 13 of the PCA-DBRB paper. Leading axes broadcast. A rule's beliefs sum to 1 or less, and what
    the result lacks of 1 is unassigned. Weights lie in [0, 1] and usually sum to 1. They say how much each
    rule counts against the others, so a lone rule keeps its beliefs at any weight: to doubt a source,
    scale its beliefs down.

    Everything is unassigned where no rule has weight, where rules of weight 1 contradict each other
    outright, and where an input is NaN.
    """
    masses = beliefs * weights[..., None]
    open_masses = 1.0 - masses.sum(axis=-1, keepdims=True)
    still_open = open_masses.prod(axis=-2)
    assigned = (masses + open_masses).prod(axis=-2) - still_open
    unweighted = (1.0 - weights).prod(axis=-1, keepdims=True)
    total = assigned.sum(axis=-1, keepdims=True) + np.maximum(still_open - unweighted, 0.0)
    fused: Floats = np.divide(assigned, total, out=np.zeros(assigned.shape), where=total > LEAST_MASS)
    return fused


def corroborate(*sources: Floats) -> Floats:
    """Fuse independent sources' beliefs, each `(labels,)`, so that their agreement raises belief.

    This is `combine` at weight 1, where it is Dempster's rule. No source is taken to be certain.
    """
    speaking = [beliefs for beliefs in sources if np.count_nonzero(beliefs)]
    if len(speaking) < 2:
        return (speaking or sources)[0]
    return combine(MOST_BELIEF * np.array(speaking), np.ones(len(speaking)))


def unassigned(beliefs: Floats) -> Floats:
    """What `beliefs`, `(..., labels)`, lack of 1."""
    rest: Floats = np.maximum(1.0 - beliefs.sum(axis=-1), 0.0)
    return rest
