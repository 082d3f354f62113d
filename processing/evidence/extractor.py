"""The features `evidence`: one flat row for each window, from all the evidence modules.

A module has `QUANTITY`, the kind of channel that it needs; `declare(setup)`, which lists its features; and
`measure(analysis)`, which gives their values. Models pick features by name, so a new module breaks none.
"""

from collections import defaultdict
from copy import copy
from functools import lru_cache
from itertools import compress

import numpy as np

from ...configs.recipes import Setup
from ..observation import Observation
from ..signals import Floats, Memory
from . import bars, defects, electrical, impacts, magnets, orders, overall, phases, shape
from .analysis import Analysis, samples_per_turn
from .declaration import Feature

MODULES = (overall, orders, defects, impacts, electrical, shape, bars, magnets, phases)


class EvidenceExtractor:
    """Measures each window together with the turns just before it, which `memory` holds."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._per_turn = setup, samples_per_turn(setup)
        self.lean = False
        """Whether the fingerprints are left missing."""
        self.fingerprints: set[str] = set()
        by_key: dict[str, list[Feature]] = defaultdict(list)
        self.absent: set[str] = set()
        """The features that need a kind of channel which the machine lacks."""
        for module in MODULES:
            for feature in module.declare(setup):
                by_key[feature.key or feature.name].append(feature)
                if module is shape:
                    self.fingerprints.add(feature.name)
                if module.QUANTITY not in (None, *(channel.quantity for channel in setup.channels)):
                    self.absent.add(feature.name)
        self.features = tuple(feature for features in by_key.values() for feature in features)
        self.names = tuple(feature.name for feature in self.features)
        self.places = {name: place for place, name in enumerate(self.names)}
        self._slots: dict[str, int | slice] = {}
        start = 0
        for key, features in by_key.items():
            self._slots[key] = slice(start, start + len(features)) if features[0].key else start
            start += len(features)

    def extract(self, seen: Observation, memory: Memory) -> Floats:
        """The row, `(len(names),)`. NaN marks what a dead channel, or missing data on the machine, hides."""
        return self.measure(self.analyse(seen, memory))

    def analyse(self, seen: Observation, memory: Memory) -> Analysis:
        return Analysis(self._setup, seen, memory, self._per_turn)

    def measure(self, analysis: Analysis) -> Floats:
        seen, row = analysis.seen, np.full(len(self.names), np.nan)
        present = {None, *(each.quantity for each in compress(seen.channels, seen.usable.tolist()))}
        for module in MODULES:
            if module.QUANTITY in present and not (self.lean and module is shape):
                for key, values in module.measure(analysis).items():
                    slot = self._slots[key]
                    row[slot] = values if isinstance(slot, int) else np.asarray(values).ravel()
        return row


@lru_cache(maxsize=8)
def build(setup: Setup) -> EvidenceExtractor:
    return EvidenceExtractor(setup)


def build_lean(setup: Setup) -> EvidenceExtractor:
    extractor = copy(build(setup))
    extractor.lean = True
    return extractor
