"""Whether a window can be diagnosed: the operating state, and each sensor's health and levels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..configs.channels import Channel, Quantity
from ..configs.limits import Limits
from .currents.clamps import NO_CURRENT, PhaseCurrents, phase_currents
from .currents.wiring import MENDED
from .health import OK, WORKING, sensor_status
from .levels import Levels, Survey, survey
from .ramps import forget_speed, lines_move, measured_speed_changes
from .rotation import is_loud
from .running import FELL_QUIET, HUM, NOISE, RunningLevels
from .signals import Flags, Memory, Samples, Stream, Window
from .transform import Lines

State = Literal["stopped", "changing", "steady"]

_USABLE = frozenset((*WORKING, *MENDED))
_DEAD_G = 0.002
"""On a running machine, bare noise under this RMS is a dead input."""


@dataclass(frozen=True)
class SensorReading:
    """One channel's health and overall levels. A level is None where the signal gives none."""

    name: str
    status: str
    rms_g: float | None = None
    peak_g: float | None = None
    kurtosis: float | None = None
    velocity_mm_s: float | None = None
    zone: str | None = None
    quantity: Quantity = "vibration"
    unit: str = "g"
    value: float | None = None
    """A current's RMS, or the mean of a torque or a temperature."""


@dataclass(frozen=True)
class Condition:
    """What the signal says of itself, apart from any model."""

    quality: str
    """"ok", "degraded" if only some channels are usable, or why none is."""
    state: State
    """"steady" also where a failed sensor or tach leaves the state unknown."""
    usable: Flags
    """The channels to diagnose from."""
    sensors: tuple[SensorReading, ...]
    levels: tuple[Levels | None, ...]
    """In each channel's own unit, known or not."""
    lines: Lines
    """Each channel's `fourier`."""
    currents: PhaseCurrents | None = None


def assess(window: Window, memory: Memory, stream: Stream, limits: Limits) -> Condition:
    """The window's condition. Updates `memory`."""
    found, channels = survey(window), stream.channels
    flags = window.flags or ("",) * len(channels)
    statuses = [
        sensor_status(row, levels, channel, flag=flag, turns=window.turns, limits=limits)
        for row, levels, channel, flag in zip(window.signal, found.levels, channels, flags, strict=True)
    ]
    working = {
        row: levels
        for row, levels in enumerate(found.levels)
        if levels and statuses[row] in WORKING and channels[row].quantity == "vibration"
    }
    past = RunningLevels(window, found, channels, memory)
    signs = {row: past.examine(row, levels) for row, levels in working.items()}
    if limits.stopped_g is not None:
        signs |= {row: OK for row, levels in working.items() if levels.rms >= limits.stopped_g}
    clamps = [
        row for row, each in enumerate(channels) if each.quantity == "current" and statuses[row] in WORKING
    ]
    currents = phase_currents(window, channels, clamps)
    at_rest = _at_rest(window, working, signs, past, channels, limits)
    if currents and not working:  # A supply flows, so a silent tach has failed.
        at_rest = False
    state = _state(window, memory, found, signs, at_rest, limits)
    if currents:
        statuses = [currents.statuses.get(row, status) for row, status in enumerate(statuses)]
    elif clamps:
        turned = state == "steady" and window.speed_rpm > 0 and (working or window.speed_source != "stated")
        if turned:  # A motor that coasts draws nothing either, but slows.
            statuses = [NO_CURRENT if row in clamps else status for row, status in enumerate(statuses)]
        elif not working:
            state = "stopped"

    for row, sign in signs.items():
        if state == "stopped":
            past.stopped(row)
            statuses[row] = HUM if sign == HUM and is_loud(working[row].rms, channels[row]) else statuses[row]
        elif sign == FELL_QUIET or (sign != OK and not _too_slow(window, row, past, state)):
            dead = sign == NOISE and channels[row].unit and working[row].rms < _DEAD_G
            statuses[row] = "flat" if dead else sign
    running = state != "stopped" and window.speed_rpm > 0
    learns = running and (state == "steady" or window.speed_source != "stated")
    past.remember({row: levels for row, levels in working.items() if learns and signs[row] == OK})

    quality = _quality(window, state, channels, statuses)
    # A working thermometer is no reason to diagnose.
    usable = np.array([running and quality in (OK, "degraded") and status in _USABLE for status in statuses])
    readings = (
        _reading(*sensor, limits)
        for sensor in zip(channels, window.signal, statuses, found.levels, strict=True)
    )
    return Condition(quality, state, usable, tuple(readings), found.levels, found.lines, currents)


def _at_rest(
    window: Window,
    working: dict[int, Levels],
    signs: dict[int, str],
    past: RunningLevels,
    channels: tuple[Channel, ...],
    limits: Limits,
) -> bool:
    """Whether the machine is at rest, or turns too slowly to show over its sensors' noise."""
    has_witness = window.speed_source not in ("stated", "signal")
    if has_witness and window.speed_rpm:
        return bool(signs) and all(
            sign in (NOISE, HUM) and past.has_slowed(row) for row, sign in signs.items()
        )
    says_stopped = has_witness and not window.speed_doubt

    def is_still(row: int, levels: Levels) -> bool:
        sign, loud = signs[row], is_loud(levels.rms, channels[row])
        if sign == FELL_QUIET:
            return says_stopped
        if limits.stopped_g is not None:
            return levels.rms < limits.stopped_g
        if says_stopped:  # Only plain vibration contradicts it.
            if past.holds(row, levels):
                return not (loud or sign == OK)
            return not (loud and sign == OK) or past.has_faded(row, levels)
        if sign == NOISE and loud:  # Only a fall from the running level shows that it is the sensor's own.
            return past.has_run(row) and not past.holds(row, levels)
        return sign != OK

    return all(is_still(*item) for item in working.items()) if working else says_stopped


def _state(
    window: Window, memory: Memory, found: Survey, signs: dict[int, str], at_rest: bool, limits: Limits
) -> State:
    share = limits.speed_change_percent / 100
    turning = [row for row, sign in signs.items() if sign == OK]
    if at_rest or not window.speed_rpm or (window.speed_source == "stated" and not turning):
        forget_speed(memory, stopped=at_rest)
        return "stopped" if at_rest else "steady"
    if window.speed_source == "stated":
        return "changing" if lines_move(window, memory, found, turning, share) else "steady"
    return "changing" if measured_speed_changes(window, memory, share) else "steady"


def _too_slow(window: Window, row: int, past: RunningLevels, state: State) -> bool:
    """Whether a start or a run-down may be why a channel shows nothing of the machine."""
    if window.speed_source == "stated":
        return state == "changing"
    return window.speed_rpm > 0 and (past.has_slowed(row) if past.has_run(row) else state == "changing")


def _quality(window: Window, state: State, channels: tuple[Channel, ...], statuses: list[str]) -> str:
    telling = [s for s, c in zip(statuses, channels, strict=True) if c.quantity in ("vibration", "current")]
    if state == "stopped" and {*_USABLE, HUM}.intersection(telling):
        return "stopped"
    if telling and not _USABLE.intersection(telling):
        return telling[0]
    if not window.speed_rpm:
        return "tach_lost" if window.speed_source == "tach" else "speed_lost"
    return OK if set(WORKING).issuperset(statuses) else "degraded"


def _reading(
    channel: Channel, row: Samples, status: str, levels: Levels | None, limits: Limits
) -> SensorReading:
    if levels is None or channel.quantity != "vibration":
        value = None
        if levels:
            value = levels.rms if channel.quantity == "current" else float(row.mean(dtype=float))
        return SensorReading(channel.name, status, quantity=channel.quantity, unit=channel.unit, value=value)
    if not channel.unit:
        return SensorReading(channel.name, status, kurtosis=levels.kurtosis, unit="")
    # Integration magnifies what a bad sensor gives. But were noise or hum vibration after all, its level
    # must still alarm. A dead sensor must not read as zone A.
    velocity = levels.velocity_mm_s if status in (*WORKING, HUM, NOISE) else None
    zone = None if velocity is None else limits.zone(velocity)
    zone = zone if status in WORKING or zone in ("C", "D") else None
    return SensorReading(channel.name, status, levels.rms, levels.peak, levels.kurtosis, velocity, zone)
