"""Mistakes in how three current clamps are fitted, found first so that none reads as a motor's fault."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..signals import Floats, Samples
from .sequences import closing_gains, sequences, unbalance
from .supply import Phasors

DEAD_SHARE = 0.05
IN_LINE = 0.1
"""Currents whose phasors span less area than this, as a share of a balanced set's, do not turn."""
GAIN_ERROR = 0.05
"""More than clamps of one type differ by."""
CLOSES = 0.3
"""Gains explain the currents' sum if they shrink it to this share of what it was."""
GROSS_UNBALANCE = 0.15
MENDED = ("reversed", "swapped", "unequal_gain")
"""Mistakes that are undone, so that diagnosis goes on."""
_FLIPS = np.vstack([np.ones(3), 1 - 2 * np.eye(3)])


@dataclass(frozen=True)
class WiringFinding:
    kind: Literal["dead", "reversed", "swapped", "unequal_gain"]
    row: int
    """Among the currents. For `swapped` it is the second, though any pair may be the one."""


@dataclass(frozen=True)
class ClampWiring:
    """What was found, and how to undo it."""

    findings: tuple[WiringFinding, ...]
    rows: tuple[int, ...]
    """The currents that can be used, in the supply's order. Empty if they are no motor's."""
    gains: Floats
    """For each of `rows`, with its sign."""

    def mended(self, phasors: Phasors) -> Phasors:
        return phasors[list(self.rows)] * self.gains


def check_wiring(currents: Samples, phasors: Phasors) -> ClampWiring:
    """From the currents and their fundamentals. Where three phases cannot be used, the strongest is."""
    sizes = np.abs(phasors)
    strongest = (int(sizes.argmax()),), np.ones(1)
    if len(phasors) != 3:
        return ClampWiring((), *strongest)
    dead = np.flatnonzero(sizes < DEAD_SHARE * sizes.max())
    if len(dead) == 1 and abs(phasors.sum()) < 3 * DEAD_SHARE * sizes.max():
        # What enters by one phase leaves by the other: the third is open.
        return ClampWiring((), (0, 1, 2), np.ones(3))
    if len(dead):
        return ClampWiring(tuple(WiringFinding("dead", int(row)) for row in dead), *strongest)
    directions = phasors / sizes
    if np.abs(np.cross(directions.real, directions.imag)).min() < IN_LINE:
        return ClampWiring((), (), np.ones(0))  # As with hum in idle clamps.

    findings = []
    gains = _FLIPS[np.abs(_FLIPS @ directions).argmin()]
    if gains.min() < 0:
        findings.append(WiringFinding("reversed", int(gains.argmin())))
    _, positive, negative = np.abs(sequences(gains * directions))
    rows = [0, 1, 2] if positive > negative else [0, 2, 1]
    if negative >= positive:
        findings.append(WiringFinding("swapped", 1))
    if (mending := _mending_gains(gains[:, None] * currents, gains * phasors, rows)) is not None:
        odd = int(np.abs(np.log(mending)).argmax())
        findings.append(WiringFinding("unequal_gain", odd))
        gains = gains * mending
    return ClampWiring(tuple(findings), tuple(rows), gains[rows])


def _mending_gains(currents: Floats, phasors: Phasors, rows: list[int]) -> Floats | None:
    """The gains that undo a clamp's error, if there is one."""
    closing = closing_gains(phasors)
    if np.abs(np.log(closing)).max() < GAIN_ERROR:
        return None
    # With three wires, the right gains cancel the whole sum, harmonics and all.
    if (closing @ currents).std() < CLOSES * currents.sum(0).std():
        return closing
    # With a neutral, or clamps inside a delta, the sum is real. Then a gain is blamed only for a gross
    # unbalance that the angles between the currents do not bear out.
    if abs(unbalance(phasors[rows])) > max(GROSS_UNBALANCE, 2 * abs(unbalance((closing * phasors)[rows]))):
        evening: Floats = np.median(np.abs(phasors)) / np.abs(phasors)
        return evening
    return None
