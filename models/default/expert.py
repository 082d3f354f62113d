"""The expert rule base: a rule file, bound to the features of one machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...configs.errors import UserError
from ...configs.load import suggest
from ...processing.evidence.extractor import EvidenceExtractor
from ...processing.signals import Floats
from ..brb.conditions import Conditions
from ..brb.rulebase import RuleBase
from ..contracts import HEALTHY, RuleTable
from ..evidential import corroborate
from .departures import Comparison, attribute_names
from .rulefile import SOURCE, Rule, parse_rules


@dataclass(frozen=True)
class Inference:
    """What the rules that fire come to, whatever the values that fired them."""

    beliefs: Floats
    rules: tuple[Rule, ...]
    """Strongest first."""
    clean: bool
    """Whether none but `otherwise` rules fired."""
    by_current: Floats
    """The beliefs of the currents' rules alone, which do not rest on the speed."""


class ExpertRules:
    """Each source's rules are fused by their weights. The sources then corroborate each other."""

    def __init__(self, text: str, extractor: EvidenceExtractor) -> None:
        file = parse_rules(text)
        self.scales, self.labels = file.scales, file.labels
        self._rules, self._main = (*file.rules, *file.otherwise), len(file.rules)
        known = [*attribute_names(extractor), *extractor.names]
        for name in self.scales.keys() - known:
            plain = [each for each in known if "." not in each]
            raise UserError(f"{SOURCE}: grades.{name} is no attribute: {suggest(name, plain)}")
        self._columns = np.array([extractor.places.get(name, 0) for name in self.scales])
        self._compared = [(at, name) for at, name in enumerate(self.scales) if name not in extractor.places]
        self._base = RuleBase(
            Conditions(self.scales, tuple(rule.when for rule in self._rules)),
            np.array([[rule.then.get(label, 0.0) for label in self.labels] for rule in self._rules]),
            np.array([rule.weight * bool(rule.then) for rule in self._rules]),
        )
        sources = np.array([rule.source for rule in self._rules])
        self._sources = sources == np.unique(sources)[:, None]
        self._of_current = sources == "current"
        order = list(self.scales)
        self._first = np.array([order.index(rule.subject) for rule in self._rules])
        self._fuse = lru_cache(maxsize=1024)(self._fuse_anew)  # A machine keeps firing the same few sets.
        self._checked = lru_cache(maxsize=64)(self._checked_anew)

    def inputs(self, row: Floats, comparison: Comparison) -> Floats:
        """The value of each of `scales`."""
        values: Floats = row[self._columns]
        for at, name in self._compared:
            values[at] = comparison.attributes.get(name, math.nan)
        return values

    def infer(self, inputs: Floats) -> Inference:
        return self._fuse(self._base.antecedents.fired(inputs[None]).tobytes())

    def checked(self, inputs: Floats, *, by_current: bool = False) -> list[str]:
        """The faults with a rule whose first attribute could be measured."""
        return list(self._checked(np.isnan(inputs).tobytes(), by_current))

    @property
    def strongest(self) -> Floats:
        """The most belief that any rule gives each label."""
        beliefs: Floats = self._base.beliefs.max(axis=0)
        return beliefs

    def tables(self) -> tuple[RuleTable, ...]:
        scales = tuple((name, str(scale)) for name, scale in self.scales.items())
        return (
            _table("Expert rules", self._rules[: self._main]),
            _table("Expert rules for when none of those fires", self._rules[self._main :]),
            RuleTable("Grades of the expert rules' attributes", ("attribute", "grades"), scales),
        )

    def _checked_anew(self, missing: bytes, by_current: bool) -> tuple[str, ...]:
        rules = ~np.frombuffer(missing, bool)[self._first] & (self._of_current | (not by_current))
        able = self._base.beliefs[rules].any(axis=0).tolist()
        return tuple(label for label, can in zip(self.labels, able, strict=True) if can and label != HEALTHY)

    def _fuse_anew(self, flags: bytes) -> Inference:
        base, fired = self._base, np.frombuffer(flags, bool).copy()
        if not (clean := not fired[: self._main].any()):
            fired[self._main :] = False
        beliefs = corroborate(*base.fuse(base.antecedents.weigh(fired & self._sources, base.rule_weights)))
        (by_current,) = base.fuse(base.antecedents.weigh((fired & self._of_current)[None], base.rule_weights))
        rules = [self._rules[place] for place in np.flatnonzero(fired)]
        return Inference(
            beliefs, tuple(sorted(rules, key=lambda r: -r.weight * sum(r.then.values()))), clean, by_current
        )


def _table(title: str, rules: Sequence[Rule]) -> RuleTable:
    def row(rule: Rule) -> tuple[str, ...]:
        when = ", ".join(f"{name} is {' or '.join(sorted(grades))}" for name, grades in rule.when.items())
        then = ", ".join(f"{label} {degree:g}" for label, degree in rule.then.items())
        return rule.name, when, then or "unassigned", f"{rule.weight:g}"

    return RuleTable(title, ("rule", "if", "then", "weight"), tuple(map(row, rules)))
