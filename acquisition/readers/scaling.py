"""What turns each channel's stored values into its quantity's unit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...configs.bench import SignalOptions
from ...configs.channels import UNITS, Channel, Quantity
from ...configs.errors import UserError
from .stored import Column, Notes
from .units import Unit, parse_unit


@dataclass(frozen=True)
class Scaled:
    """A channel is its column's stored values x `factor` + `offset`."""

    channel: Channel
    factor: float = 1.0
    offset: float = 0.0


def scale_columns(
    columns: tuple[Column, ...], wanted: Mapping[int, Quantity], options: SignalOptions, notes: Notes
) -> dict[int, Scaled]:
    """Each wanted column as a channel. One whose unit is neither stored nor given has the unit ""."""
    stated = {n: _stated(columns[n], quantity, options) for n, quantity in wanted.items()}
    scalable = {"vibration"} | (set() if options.current_scale else {"current"})
    # Beside a quantity that needs --scale, one that is already calibrated does not take it.
    needy = {wanted[n] for n, found in stated.items() if found is None} & scalable
    scaled = {}
    for n, quantity in wanted.items():
        column, found = columns[n], stated[n]
        given = options.scale if quantity in (needy or scalable) else None
        given = (options.current_scale if quantity == "current" else None) or given
        if given and column.quantity and column.unit:
            notes.add("rotorwatch saved this recording calibrated, so the scale is not applied again")
        elif given:
            own = parse_unit(column.unit)
            if _measures(own, quantity) and not math.isclose(given, own.factor, rel_tol=0.01):
                notes.add(
                    f"the file's unit is {column.unit}, but the scale of {given:g} is used in its place"
                )
            found = given, 0.0
        factor, offset = found or (1.0, 0.0)
        unit = UNITS[quantity] if found else ""
        channel = Channel(column.name, quantity, unit, column.full_scale and column.full_scale * factor)
        scaled[n] = Scaled(channel, factor, offset)
    return scaled


def unit_problems(columns: tuple[Column, ...], scaled: Mapping[int, Scaled], notes: Notes) -> list[str]:
    """What stands in the way of reading vibration. An unknown unit does not, but it is noted."""
    problems: dict[str, str] = {}
    unknown: list[str] = []
    for n in reversed([n for n, row in scaled.items() if not row.channel.unit]):
        column, quantity = columns[n], parse_unit(columns[n].unit).quantity
        if scaled[n].channel.quantity != "vibration":
            notes.add(f"the unit of {column.name} is unknown, so its values are as stored")
        elif quantity == "voltage":
            problems[quantity] = (
                f"channel {column.name} is in volts ({column.unit}): pass the sensor's "
                "--sensitivity-mv-per-g, or --scale (stored value x scale = g)"
            )
        elif quantity:
            problems[quantity] = (
                f"channel {column.name} holds {quantity} ({column.unit}), not acceleration: choose another "
                "with --channels or, if the unit is wrong, pass --scale"
            )
        else:
            unknown.insert(0, column.name)
    if unknown:
        notes.add(
            f"the unit of channel {', '.join(unknown[:8])} is unknown, so no velocity, zone or absolute "
            "limit is judged: pass --scale (stored value x scale = g; 1 if it is in g), "
            "or --sensitivity-mv-per-g"
        )
    return list(problems.values())


def speed_factor(column: Column, options: SignalOptions, notes: Notes) -> float | None:
    """What turns a speed channel into rpm, if its unit or the user says."""
    unit = parse_unit(column.unit)
    own = {"speed": unit.factor, "frequency": 60 * unit.factor}.get(unit.quantity)
    if options.speed_scale and own and not math.isclose(options.speed_scale, own, rel_tol=0.01):
        notes.add(f"the speed's unit is {column.unit}, but --speed-scale is used in its place")
    if column.unit and not (options.speed_scale or own):
        raise UserError(
            f"channel {column.name} is in {column.unit}: pass --speed-scale (stored value x scale = rpm)"
        )
    return options.speed_scale or own


def _measures(unit: Unit, quantity: Quantity) -> bool:
    return unit.quantity == ("acceleration" if quantity == "vibration" else quantity)


def _stated(column: Column, quantity: Quantity, options: SignalOptions) -> tuple[float, float] | None:
    """The factor and offset that the file's unit gives, with any sensitivity."""
    unit = parse_unit(column.unit)
    if _measures(unit, quantity):
        return unit.factor, unit.offset
    if quantity == "vibration" and options.sensitivity_mv_per_g and unit.quantity in ("", "voltage"):
        return unit.factor * 1000 / options.sensitivity_mv_per_g, 0.0
    return None
