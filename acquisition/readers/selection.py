"""Which of a file's columns are read, as what, and at which rate they were sampled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ...configs.bench import SignalOptions
from ...configs.channels import Quantity
from ...configs.errors import UserError
from ...processing.signals import Extra
from .lookup import find_column, require_column
from .rates import Rate
from .roles import PULSE_TRAIN, SPARSE, is_pulse_train, role_of
from .scaling import Scaled, scale_columns, speed_factor, unit_problems
from .stored import Column, Notes, Stored
from .units import parse_unit

Head = Callable[[Sequence[int]], NDArray[Any]]
"""The first values of the columns at these positions."""

_OPTIONS: dict[Quantity, str] = {
    "vibration": "channels",
    "current": "currents",
    "torque": "torque",
    "temperature": "temperatures",
}
_EXTRA_OPTIONS: dict[Extra, str] = {"tach": "tach", "speed": "speed_channel", "load": "load_channel"}


@dataclass(frozen=True)
class Selection:
    """The options applied to a file. Positions are those of its columns."""

    rows: dict[int, Scaled]
    """Vibration, then currents, torque and temperatures."""
    extras: dict[Extra, int]
    left_out: dict[int, str]
    """Why each column was passed over, where the user named no channels."""
    pulse_trains: tuple[int, ...]
    """Those that were named as vibration all the same."""
    slow: tuple[int, ...]
    """Those with a rate of their own: a speed, a load, a torque or a temperature."""
    to_rpm: float | None
    """The speed channel's factor, where its unit or the user states one."""
    rate: Rate | None
    missing: tuple[str, ...]
    """What stands in the way of a diagnosis, each with the option to pass."""

    @property
    def fast(self) -> list[int]:
        return [n for n in self.used if n not in self.slow]

    @property
    def measures_speed(self) -> bool:
        return "tach" in self.extras or "speed" in self.extras

    @property
    def used(self) -> list[int]:
        return [*self.rows, *self.extras.values()]


def select(stored: Stored, options: SignalOptions, head: Head, notes: Notes) -> Selection:
    """Raises `UserError` for options that the file contradicts. Options that are lacking go in `missing`."""
    columns = stored.columns
    if any(column.quantity for column in columns):
        options = _for_own_file(stored, options)
    extras = {
        extra: stored.extras[extra]
        if extra in stored.extras
        else require_column(columns, getattr(options, key), key)
        for extra, key in _EXTRA_OPTIONS.items()
        if extra in stored.extras or getattr(options, key)
    }
    named = _named(columns, options, extras.get("tach"))
    taken = {*named, *extras.values()}
    left_out = {} if options.channels else _passed_over(columns, taken, options)
    unnamed = [n for n in range(len(columns)) if n not in taken and n not in left_out]
    wanted: dict[int, Quantity] = {} if options.channels else dict.fromkeys(unnamed, "vibration")
    wanted |= named
    used = [*wanted, *extras.values()]
    fast = [n for n in used if wanted.get(n) in ("vibration", "current") or n == extras.get("tach")]
    main = columns[fast[0]] if fast else max(columns, key=lambda column: column.samples or 0)
    slow = [
        n
        for n in used
        if n not in fast and (columns[n].timebase != main.timebase or columns[n].role == SPARSE)
    ]
    used = [n for n in used if n not in slow]
    rate, missing = _rate([columns[n] for n in used] or [main], options, notes)
    pulses = _pulse_trains(columns, wanted, used, head)
    for n in pulses:
        notes.add(
            f"channel {columns[n].name} is a pulse train, not vibration: if it is a tach, pass --tach {n}"
        )
        if n not in named:
            left_out[n] = PULSE_TRAIN
            del wanted[n]
    for n in used:
        if columns[n].role:
            notes.add(f"channel {columns[n].name} is {columns[n].role}")
    rows = scale_columns(columns, wanted, options, notes)
    missing += unit_problems(columns, rows, notes)
    if not {"vibration", "current"} & {*wanted.values()}:
        found = ", ".join(f"{columns[n].name} ({why})" for n, why in list(left_out.items())[:12])
        missing.append(
            f"it holds no vibration, only {found or 'the channels named'}: if one is, name it with "
            "--channels and --scale, or name phase currents with --currents"
        )
    if len({columns[n].samples for n in used} - {None}) > 1:
        notes.add("its channels differ in length, as in a truncated file: all end with the shortest")
    to_rpm = speed_factor(columns[extras["speed"]], options, notes) if "speed" in extras else None
    return Selection(
        rows,
        extras,
        left_out,
        tuple(n for n in pulses if n in named),
        tuple(slow),
        to_rpm,
        rate,
        tuple(missing),
    )


def _named(columns: tuple[Column, ...], options: SignalOptions, tach: int | None) -> dict[int, Quantity]:
    named: dict[int, Quantity] = {}
    for quantity, key in _OPTIONS.items():
        for name in getattr(options, key) or ():
            if (n := require_column(columns, name, key)) in named:
                raise UserError(f"channel {columns[n].name} is named twice: take it out of --{key}")
            if n != tach:
                named[n] = quantity
    return named


def _for_own_file(stored: Stored, options: SignalOptions) -> SignalOptions:
    """A bench file's options describe its raw source. What we recorded from that has had them applied."""
    update: dict[str, Any] = {"rate_hz": None, "speed_scale": None}
    for quantity, key in _OPTIONS.items():
        held = tuple(column.name for column in stored.columns if column.quantity == quantity)
        given = getattr(options, key) or ()
        found = [find_column(stored.columns, name) for name in given]
        foreign = any(n is None or stored.columns[n].quantity != quantity for n in found)
        if (foreign and len(given) == len(held)) or (not given and quantity != "vibration"):
            update[key] = held or None
    return options.model_copy(update=update)


def _passed_over(columns: tuple[Column, ...], taken: set[int], options: SignalOptions) -> dict[int, str]:
    others = {n: column for n, column in enumerate(columns) if n not in taken}
    reasons = {n: role for n, column in others.items() if not column.quantity and (role := role_of(column))}
    if options.scale and not options.currents and len(reasons) == len(others):
        # The user vouches for what the unit denies.
        reasons = {n: role for n, role in reasons.items() if others[n].role or role == "current"}
    quantities = {n: parse_unit(column.unit).quantity for n, column in others.items() if n not in reasons}
    if "acceleration" in quantities.values():
        for n, quantity in quantities.items():
            if quantity == "voltage" and not options.sensitivity_mv_per_g:
                reasons[n] = "volts, with no sensitivity"
            elif not quantity and others[n].unit:
                reasons[n] = f"in {others[n].unit}"
    rest = {n: column for n, column in others.items() if n not in reasons}
    if rest:
        main = max(
            rest.values(), key=lambda c: (parse_unit(c.unit).quantity == "acceleration", c.samples or 0)
        )
        reasons |= {
            n: "another rate or length" for n, column in rest.items() if column.timebase != main.timebase
        }
    return dict(sorted(reasons.items()))


def _pulse_trains(
    columns: tuple[Column, ...], wanted: dict[int, Quantity], used: list[int], head: Head
) -> list[int]:
    """The vibration columns that hold one. A column that the file gives in g is believed."""
    doubted = {
        n
        for n, quantity in wanted.items()
        if quantity == "vibration" and parse_unit(columns[n].unit).quantity != "acceleration"
    }
    lines = zip(used, head(used), strict=False) if doubted else ()
    return [n for n, line in lines if n in doubted and is_pulse_train(line, columns[n].full_scale)]


def _rate(columns: list[Column], options: SignalOptions, notes: Notes) -> tuple[Rate | None, list[str]]:
    rates = [column.rate for column in columns if isinstance(column.rate, Rate)]
    if any(not math.isclose(rate.hz, rates[0].hz, rel_tol=1e-5) for rate in rates):
        listing = ", ".join(f"{c.name} at {c.rate.hz:g} Hz" for c in columns if isinstance(c.rate, Rate))
        raise UserError(
            f"the channels differ in sample rate ({listing}): choose some of one rate with --channels"
        )
    if not options.rate_hz:
        lacking = f"{columns[0].rate}: pass --rate-hz, or give rate_hz in the manifest"
        return (rates[0], []) if rates else (None, [lacking])
    if rates and not math.isclose(options.rate_hz, rates[0].hz, rel_tol=rates[0].tolerance):
        notes.add(
            f"{rates[0].origin} gives {rates[0].hz:.8g} Hz, but the stated {options.rate_hz:.8g} Hz "
            "is used in its place"
        )
    return Rate(options.rate_hz, "--rate-hz"), []
