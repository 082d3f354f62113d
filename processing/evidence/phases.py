"""What the phase currents show: their unbalance, their third harmonic and the supply's sidebands."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ...configs.channels import PHASES
from ...configs.recipes import Setup
from ..currents.clamps import PhaseCurrents, phase_currents
from ..currents.sequences import closing_gains, sequences, shorted_phase, unbalance
from ..currents.sidebands import EMPTY_RECORD, extend_record, shaft_sidebands_db, slip_sidebands
from ..currents.wiring import DEAD_SHARE
from .analysis import Analysis
from .declaration import Family, Feature, Measured, Sign, Watch
from .electrical import MAX_SLIP

QUANTITY = "current"

DIRECTIONS_DEG = np.arange(0, 360, 30)
"""A baseline watches a phasor along each of these, and so sees a change any way."""
LEAST_THIRD = 0.005
"""Sound motors have this much third harmonic, and less says nothing."""
LEAST_SLIP = 0.004

_DIRECTIONS = np.exp(1j * np.radians(DIRECTIONS_DEG))
_RECORD = "evidence.current"


def declare(setup: Setup) -> Iterator[Feature]:
    clamps = [channel.name for channel in setup.channels if channel.quantity == "current"]
    family: Family | None = "physics" if clamps else None
    clauses: tuple[str, ...] = ("current unbalance of {current_unbalance_percent:.0f} %",)
    unchecked = "the currents' unbalance, which needs all three phases"
    sign = Sign(
        "current_unbalance", clauses, unchecked, "shorted_sensor", "shorted_phase", PHASES, "in phase"
    )
    yield Feature(
        "current_unbalance_percent", "%", "negative over positive sequence", sign=sign, family=family
    )
    yield Feature("angle_unbalance_percent", "%", "unbalance that the angles alone show", sign=sign)
    yield Feature(sign.sensor, "", "channel of the phase that the unbalance points at")
    yield Feature(sign.part, "", "phase that the unbalance points at")
    change, watch = Sign("unbalance_shift", clauses, within="in phase"), Watch(4, 10, danger_db=25)
    for degrees, direction in zip(DIRECTIONS_DEG, _DIRECTIONS, strict=True):
        name, phrase = f"unbalance_shift.{degrees}", f"current unbalance at {degrees} degrees"
        phase = shorted_phase(direction)
        clamp = clamps[phase] if len(clamps) == len(PHASES) else ""
        yield Feature(name, "%", phrase, "unbalance_shift", clamp, change, family, watch, PHASES[phase])
    third = Sign("third_harmonic", ("third harmonic of the current at {third_harmonic_db:.0f} dB",))
    phrase = "current's third harmonic"
    yield Feature("third_harmonic_db", "dB", phrase, sign=third, family=family, watch=Watch(10, 20))
    for degrees in DIRECTIONS_DEG[::2]:
        name, key = f"third_shift.{degrees}", "third_shift"
        yield Feature(name, "%", f"{phrase} at {degrees} degrees", key, "", third, family, Watch(1.5, 10))
    yield Feature("supply_hz", "Hz", "supply frequency")
    clauses = "current sidebands at twice the slip of {slip_sidebands_db:.0f} dB", "slip {slip_percent:.1f} %"
    unchecked = "broken bars by current, which needs some seconds at a steady speed and load"
    bars = Sign("slip_sidebands", clauses, unchecked * (setup.motor.kind == "induction"), "current_sensor")
    phrase = "current's sidebands at twice the slip"
    yield Feature("slip_sidebands_db", "dB", phrase, sign=bars, family=family, watch=Watch(15, 20))
    yield Feature("slip_percent", "%", "slip", sign=bars)
    clauses = ("current sidebands at the shaft's frequency of {shaft_sidebands_db:.0f} dB",)
    gap = Sign("shaft_sidebands", clauses, sensor="current_sensor")
    phrase = "current's sidebands at the shaft's frequency"
    yield Feature("shaft_sidebands_db", "dB", phrase, sign=gap, family=family, watch=Watch(12, 20))
    yield Feature("current_sensor", "", "channel of the current whose sidebands are measured")


def measure(analysis: Analysis) -> Measured:
    seen = analysis.seen
    clamps = [row for row, channel in enumerate(seen.channels) if channel.quantity == "current"]
    rows = [row for row in clamps if seen.usable[row]]
    found = seen.condition and seen.condition.currents
    if not (found and np.array_equal(found.signal, seen.window.signal[rows])):  # As in another order.
        found = phase_currents(seen.window, seen.channels, rows)
    if found is None:
        return {}
    measured: dict[str, ArrayLike] = {"supply_hz": found.supply.hz, **_sidebands(analysis, found, rows)}
    if len(found.wiring.rows) == len(PHASES):
        return measured | _balance(found, rows)
    if len(clamps) == 1:
        share = abs(found.supply.phasors(3)[0] / found.supply.phasors()[0])
        measured["third_harmonic_db"] = 20 * np.log10(np.maximum(share, LEAST_THIRD))
    return measured


def _balance(found: PhaseCurrents, rows: list[int]) -> dict[str, ArrayLike]:
    wiring = found.wiring
    phasors, thirds = (wiring.mended(found.supply.phasors(multiple)) for multiple in (1, 3))
    ratio, sizes = unbalance(phasors), np.abs(phasors)
    if sizes.min() < DEAD_SHARE * sizes.max():
        phase = int(sizes.argmin())
    else:  # From here on, no error of a clamp's gain counts.
        phase, gains = wiring.rows[shorted_phase(ratio)], closing_gains(phasors)
        phasors, thirds = gains * phasors, gains * thirds
    by_angle = unbalance(phasors)
    measured: dict[str, ArrayLike] = {
        "current_unbalance_percent": 100 * abs(ratio),
        "angle_unbalance_percent": 100 * abs(by_angle),
        "shorted_sensor": rows[phase],
        "shorted_phase": 1 << phase,
    }
    if wiring.rows == (0, 1, 2):  # Else the swapped pair, and so where the baseline points, is not known.
        measured["unbalance_shift"] = 100 * (by_angle / _DIRECTIONS).real
        # Saturation's third harmonic is alike in all phases, and a short's is not.
        forward = sequences(phasors)[1]
        third = sequences(thirds)[2] * abs(forward) ** 2 / forward**3
        measured["third_shift"] = 100 * (third / _DIRECTIONS[::2]).real
    return measured


def _sidebands(analysis: Analysis, found: PhaseCurrents, rows: list[int]) -> dict[str, float]:
    window, motor, hz = analysis.window, analysis.setup.motor, found.supply.hz
    variances = found.signal.var(axis=1)
    row = next(row for row in found.wiring.rows if variances[row] > DEAD_SHARE**2 * variances.mean())
    pairs = motor.poles // 2 if motor.poles else max(round(hz / analysis.shaft_hz), 1)
    slip = 1 - pairs * analysis.shaft_hz / hz
    measured: dict[str, float] = {"current_sensor": rows[row]}
    if abs(slip) < MAX_SLIP:  # Else the speed or the poles are wrong.
        measured["shaft_sidebands_db"] = shaft_sidebands_db(found.supply, row, analysis.shaft_hz)
    if motor.kind == "induction":
        past = EMPTY_RECORD if window.after_gap else analysis.memory.get(_RECORD, EMPTY_RECORD)
        record = extend_record(
            past, found.signal[row], window.first_sample / window.rate_hz, window.rate_hz, hz
        )
        analysis.memory[_RECORD] = record
        # A load that swings makes such sidebands too, so where a tach gives the slip only that is searched.
        exact = window.speed_source == "tach" and abs(slip) < MAX_SLIP
        span = (0.9 * abs(slip), 1.1 * abs(slip)) if exact else (LEAST_SLIP, MAX_SLIP)
        measured["slip_sidebands_db"], slip = slip_sidebands(record, hz, *span)
        measured["slip_percent"] = 100 * slip
    return measured
