"""What one window showed the rule bases, and that in an engineer's words."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...configs.recipes import Setup
from ...processing.evidence.declaration import Feature, Sign
from ...processing.evidence.extractor import build
from ...processing.signals import Floats
from ..brb.rulebase import Activation
from ..contracts import HEALTHY, Judgement
from ..verdict import MIN_LEAD
from .coverage import FAR, GRADES
from .departures import OVERALL, Comparison
from .expert import ExpertRules, Inference
from .learned import LearnedRules


@dataclass
class Case:
    """One window before the rule bases. Indexing gives a feature by its name."""

    row: Floats
    places: Mapping[str, int]
    comparison: Comparison
    expert_inputs: Floats
    inference: Inference
    learned_inputs: Floats | None = None
    activation: Activation | None = None
    """Of the learned rules."""
    familiar: bool = True

    def __getitem__(self, name: str) -> float:
        return float(self.row.item(self.places[name]))


class Explainer:
    def __init__(
        self, setup: Setup, labels: tuple[str, ...], expert: ExpertRules, learned: LearnedRules | None
    ) -> None:
        self._channels, self._labels, self._expert, self._learned = setup.names, labels, expert, learned
        self._features = {feature.name: feature for feature in build(setup).features}
        self._signs: dict[str, Sign] = {}
        """By attribute."""
        self._needs: dict[str, str] = {}
        """What goes unchecked without each of these features."""
        self._without = (
            [] if setup.vibration else ["bearings and the shaft, as there is no vibration channel"]
        )
        for feature in self._features.values():
            if sign := feature.sign:
                if (
                    f"{sign.name}_departure" not in self._signs
                    and sign.unchecked
                    and feature.name not in build(setup).absent
                ):
                    self._needs[feature.name] = sign.unchecked
                self._signs |= dict.fromkeys(
                    (feature.name, f"{sign.name}_departure", f"{sign.name}_excess_db"), sign
                )

    def judgement(self, case: Case, beliefs: Floats, learned: Floats) -> Judgement:
        """`beliefs` are the fused ones, and `learned` the learned rules' part in them."""
        speed_rpm, departure = case["speed_rpm"], case.comparison.departure
        fired, leader = case.inference.rules, int(beliefs.argmax())
        naming = [rule for rule in fired if rule.then]
        # Beside a named fault, most other signs only repeat its evidence.
        telling = fired[: len(naming) + 1] if naming else fired
        reasons = [self._reason(case, rule.subject) for rule in telling]
        rules = [rule.name for rule in fired]
        checked = self._expert.checked(case.expert_inputs)
        unchecked = list(
            dict.fromkeys(words for name, words in self._needs.items() if math.isnan(case[name]))
        )
        unchecked += self._without
        if departure is None:
            unchecked.insert(0, "any change, as there is no baseline for this speed and load")
        if self._learned:
            first = learned[leader] >= 0.5 and not any(self._labels[leader] in rule.then for rule in naming)
            reasons.insert(0 if first else len(reasons), self._match(case, self._learned))
            if case.familiar and case.activation and case.activation.rules.size:
                nearest, point, lead, then = self._learned.row(case.activation.rules.item(0))
                text = (
                    f"IF {nearest} is nearest, by a lead of {lead}, at a {point} operating point THEN {then}"
                )
                rules.insert(0 if first else len(rules), text)
                checked += [label for label in self._learned.labels if label != HEALTHY]
            else:
                unchecked.append("the trained faults, as this is unlike the training recordings")
        if case["speed_doubt"]:
            doubt, speed_rpm = "the speed is in doubt", case["nominal_rpm"]
            checked = self._expert.checked(case.expert_inputs, by_current=True)
            if case["rival_rpm"] > 0:
                doubt = f"the signal contradicts a speed of {speed_rpm:.0f} rpm, "
                doubt += f"and fits {case['rival_rpm']:.0f} rpm"
            reasons = [*reasons, doubt] if beliefs.item(leader) > 0.5 else [doubt]
            unchecked.insert(0, f"faults by their orders, as {doubt}")
        sensor, part = self._locate(case, self._labels[leader])
        faults = (
            belief for label, belief in zip(self._labels, beliefs.tolist(), strict=True) if label != HEALTHY
        )
        return Judgement(
            *(beliefs, tuple(dict.fromkeys(reasons)), tuple(rules), departure, speed_rpm, sensor, part),
            checked=tuple(dict.fromkeys(checked)),
            unchecked=tuple(unchecked),
            clean=case.inference.clean and max(faults, default=0) < MIN_LEAD,
            damage=case.comparison.damage,
            rms_damage=case.comparison.rms_damage,
        )

    def meaning(self, attribute: str) -> tuple[str, str]:
        """Its phrase and its unit."""
        if feature := self._features.get(attribute):
            return _placed(feature), feature.unit
        if attribute.endswith(OVERALL):
            return "rise over the baseline, where 1 is its limit", ""
        if attribute == "speed_gap":
            return "ratio of the speed to the nearest with a baseline", ""
        return "rise beyond that of its neighbours", "dB"

    def _reason(self, case: Case, attribute: str) -> str:
        leaders = case.comparison.leaders
        if attribute == OVERALL and OVERALL in leaders:
            text = f"{_placed(leaders[OVERALL][0])}, {_rise(*leaders[OVERALL])}"
            return (
                f"within the baseline; nearest its limit: {text}"
                if (case.comparison.departure or 0) < 1
                else text
            )
        if sign := self._signs.get(attribute):
            clauses = [text for clause in sign.clauses if not _NAN.search(text := clause.format_map(case))]
            if risen := leaders.get(f"{sign.name}_departure"):
                clauses.append(_rise(*risen))
            sensor, part = self._place(case, sign)
            where = f" {sign.within} {part}" * bool(part) + f" on {sensor}" * bool(
                sensor and len(self._channels) > 1
            )
            return ", ".join(clauses) + where if clauses else f"not checked: {sign.unchecked}"
        phrase, unit = self.meaning(attribute)
        value = (
            case[attribute]
            if attribute in case.places
            else case.comparison.attributes.get(attribute, math.nan)
        )
        return f"{phrase}: {'not measured' if math.isnan(value) else f'{value:z.3g} {unit}'}".rstrip()

    def _match(self, case: Case, learned: LearnedRules) -> str:
        assert case.learned_inputs is not None
        nearest, point, lead = case.learned_inputs.tolist()
        label = learned.labels[int(nearest)]
        if not case.familiar:
            return "unlike anything in the training recordings"
        if point == FAR:
            return f"{case['speed_rpm']:.0f} rpm is far from the speeds at which {label} was trained"
        new = f", at a {GRADES[int(point)]} operating point" * bool(point)
        return f"the nearest trained state is {label}, by a lead of {lead:z.2f}{new}"

    def _locate(self, case: Case, label: str) -> tuple[str | None, str | None]:
        """The sensor and the part that the strongest rule for a label points at, else the greatest rise."""
        for rule in case.inference.rules:
            if label in rule.then:
                if sign := self._signs.get(rule.subject):
                    return self._place(case, sign)
                if (feature := self._features.get(rule.subject)) and feature.channel in self._channels:
                    return feature.channel, None
        if (case.comparison.departure or 0) >= 1:
            return case.comparison.leaders[OVERALL][0].channel or None, None
        return self._channels[0] if len(self._channels) == 1 else None, None

    def _place(self, case: Case, sign: Sign) -> tuple[str | None, str | None]:
        if not sign.sensor and (risen := case.comparison.leaders.get(f"{sign.name}_departure")):
            return risen[0].channel or None, risen[0].part or None
        sensor, bits = (case[name] if name else math.nan for name in (sign.sensor, sign.part))
        parts = [name for bit, name in enumerate(sign.parts) if not math.isnan(bits) and int(bits) >> bit & 1]
        return None if math.isnan(sensor) else self._channels[int(sensor)], " or ".join(parts) or None


_NAN = re.compile(r"\bnan(\b|x)")


def _placed(feature: Feature) -> str:
    return feature.phrase + f" on {feature.channel}" * bool(feature.channel)


def _rise(feature: Feature, rise: float) -> str:
    return f"{abs(rise):.0f} {feature.unit} {'under' if rise < 0 else 'over'} baseline"
