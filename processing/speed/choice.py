"""Chooses a bench's source of speed."""

import math

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.recipes import Setup
from ..signals import Stream
from .channel import SpeedChannel
from .comb import Comb
from .frames import vibration_rows
from .shaft import Shaft
from .supply import SupplySpeed
from .tach import Tach
from .tracker import Tracker


def choose_shaft(stream: Stream, bench: Bench, trained: Setup | None) -> Shaft:
    """A new shaft from the best source that there is: what is measured comes before what is stated."""
    if stream.has_tach:
        return Tach(stream.rate_hz, stream.tach_ppr or bench.ppr)
    if stream.has_speed and bench.controller is True and not bench.measures_speed:
        return SpeedChannel(stream.rate_hz, "controller", check_unit=False)
    if stream.has_speed:
        calibrated = stream.speed_calibrated or bench.speed_scale is not None
        return SpeedChannel(stream.rate_hz, "channel", check_unit=not calibrated)
    if bench.rpm_range and not bench.rpm:
        motor = trained.motor if trained else bench.motor
        if not vibration_rows(stream):
            return SupplySpeed(stream, bench.rpm_range, motor)
        comb = Comb(trained.bearings, trained.order_pattern) if trained else Comb(bench.bearing)
        return Tracker(stream, bench.rpm_range, comb, motor)
    rpm = bench.rpm or stream.speed_rpm
    if rpm is None and bench.controller is True:
        raise UserError("Only `run` hears the controller. For other commands add a speed or a range, as rpm")
    if rpm is None or not 0 < rpm < math.inf:
        raise UserError(
            "The shaft speed is unknown. State it with --rpm (rpm in a bench file, speed_rpm in a manifest), "
            "give a range to track it in with --rpm LOW-HIGH, or name a channel: --tach with its pulses per "
            "turn as --ppr, or --speed-channel."
        )
    return Shaft(float(rpm))
