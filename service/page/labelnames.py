"""Telling a known label from a new one, since a slip of the finger would become a class of its own."""

import difflib
import re
from collections.abc import Sequence

from ...acquisition.manifest import normal_label
from ...configs.errors import UserError
from .access import Refused

MAX_LABEL = 64
MEANINGFUL = (
    *("healthy", "bearing_inner", "bearing_outer", "bearing_ball", "unbalance", "misalignment"),
    *("eccentricity", "stator_winding", "broken_bar", "demagnetisation"),
)
_ALIKE = 0.75


def choose_label(typed: str, known: Sequence[str], *, new: bool) -> str:
    """A known label however it is spelt, or else a new one. One that is nearly a known one must be `new`."""
    label = normal_label(typed)
    if not (0 < len(label) <= MAX_LABEL and label.isprintable()) or label == "unknown":
        raise UserError(
            f"Name what the machine's state was, in 1 to {MAX_LABEL} characters, and not 'unknown'"
        )
    spelt, spellings = _spelling(label), {_spelling(each): each for each in reversed(known)}
    if spelt and spelt in spellings:
        return spellings[spelt]
    close = difflib.get_close_matches(spelt, spellings, 1, _ALIKE) or [
        each for each in spellings if spelt in each.split()
    ]
    if close and not new:
        raise Refused(
            409,
            f"Did you mean {spellings[close[0]]!r}? A model would learn {label!r} as a different fault.",
        )
    return label


def _spelling(label: str) -> str:
    """The page writes `bearing_outer` as "Bearing, outer race". A number stays whole: 0.5 is not 5.0."""
    return " ".join(sorted(set(re.findall(r"(?:\d[.,](?=\d)|[^\W_])+", label)) - {"race"}))
