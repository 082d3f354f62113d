"""The inputs of one task, and each bench's share of its rows. Nothing here needs the driver."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...configs.bench import Bench
from ...configs.channels import UNITS, Channel
from ...configs.errors import UserError
from ...configs.load import validate
from ...configs.ranges import DEFAULT_RATE_HZ
from ...configs.sources import DaqSensor, DaqSettings
from ...processing.signals import EXTRAS, Block, Extra, Samples, Stream

IEPE_RANGE_MV = 5000


@dataclass(frozen=True)
class AccelerometerInput:
    channel: str = field(compare=False)
    sensitivity_mv_per_g: float
    range_g: float
    excitation_ma: float | None


@dataclass(frozen=True)
class VoltageInput:
    channel: str = field(compare=False)
    range_v: float | None
    needs_dc: bool
    """Whether the steady level is the reading. Pulses and phase currents also pass an AC coupling."""


Input = AccelerometerInput | VoltageInput


def device_of(channel: str) -> str:
    return channel.removeprefix("/").partition("/")[0]


def daq_settings(bench: Bench) -> DaqSettings:
    assert isinstance(bench.source, DaqSettings)
    return bench.source


def asked_rate_hz(bench: Bench) -> float:
    return daq_settings(bench).rate_hz or bench.rate_hz or DEFAULT_RATE_HZ


def channels_of(bench: Bench) -> list[str]:
    """The analog inputs that a bench names anywhere."""
    settings = daq_settings(bench)
    labels = {sensor.label for sensor in settings.sensors}
    others = (settings.tach or bench.tach, bench.speed_channel, bench.load_channel)
    return [sensor.channel for sensor in settings.sensors] + [
        name for name in others if name and name not in labels
    ]


class Wiring:
    """What the benches of one task ask of it. They may share an input if they set it up alike."""

    def __init__(self, benches: Sequence[Bench]) -> None:
        settings = [daq_settings(bench) for bench in benches]
        self.name = " + ".join(bench.name for bench in benches)
        self.server = settings[0].server
        self.timeout_s = max(own.timeout_s for own in settings)
        self.rate_hz = asked_rate_hz(benches[0])
        if any(asked_rate_hz(bench) != self.rate_hz for bench in benches):
            rates = ", ".join(f"{bench.name} at {asked_rate_hz(bench):g} Hz" for bench in benches)
            raise UserError(
                f"Benches that share a module share its clock ({rates}): give them the same rate_hz, "
                "or a module each"
            )
        self.inputs: list[Input] = []
        self._rows: dict[str, int] = {}
        self.taps = [Tap(bench, self) for bench in benches]

    def row_of(self, wanted: Input) -> int:
        """The task's row for this input, which is added if it is new."""
        row = self._rows.setdefault(wanted.channel.lower(), len(self.inputs))
        if row == len(self.inputs):
            self.inputs.append(wanted)
        elif self.inputs[row] != wanted:
            raise UserError(
                f"{wanted.channel} is used twice with different settings ({self.name}): "
                "give each sensor its own input, or make the settings the same"
            )
        return row


class Tap:
    """One bench's rows of a task, in their units: vibration first, and its stream's extras last."""

    def __init__(self, bench: Bench, wiring: Wiring) -> None:
        settings = daq_settings(bench)
        self.settle_s = settings.settle_s
        by_quantity = sorted(settings.sensors, key=lambda sensor: list(UNITS).index(sensor.quantity))
        self._sensors = [sensor for sensor in by_quantity if sensor.quantity not in EXTRAS]
        self.rows = [wiring.row_of(_input_for(sensor, bench)) for sensor in self._sensors]
        self._extras: tuple[Extra, ...] = ()
        if tach := settings.tach or bench.tach:
            self.rows.append(wiring.row_of(VoltageInput(tach, settings.tach_range_v, needs_dc=False)))
            self._extras += ("tach",)
        scaled = dict(enumerate(self._sensors))
        for extra in EXTRAS[1:]:
            if sensor := _extra_sensor(bench, extra):
                scaled[len(self.rows)] = sensor
                self.rows.append(wiring.row_of(_input_for(sensor, bench)))
                self._extras += (extra,)
        self._scales = [(row, one.scale, one.offset or 0.0) for row, one in scaled.items() if one.scale]

    def stream(self, rate_hz: float, ranges: Sequence[float | None]) -> Stream:
        """`ranges` are the true ones of the task's rows, in g or in volts."""
        channels = []
        for sensor, row in zip(self._sensors, self.rows, strict=False):
            assert sensor.quantity != "speed" and sensor.quantity != "load"
            limit = ranges[row]
            full_scale = limit * abs(sensor.scale or 1) if limit and not sensor.offset else None
            channels.append(Channel(sensor.label, sensor.quantity, UNITS[sensor.quantity], full_scale))
        tach, speed, load = (extra in self._extras for extra in EXTRAS)
        return Stream(
            rate_hz, tuple(channels), has_tach=tach, has_speed=speed, has_load=load, speed_calibrated=speed
        )

    def block(self, first_sample: int, task_rows: Samples, task_flags: Sequence[str]) -> Block:
        rows = np.take(task_rows, self.rows, axis=0)
        for row, scale, offset in self._scales:
            rows[row] = rows[row] * scale + offset
        count = len(self._sensors)
        flags = tuple(task_flags[row] for row in self.rows[:count]) if task_flags else ()
        return Block.from_rows(first_sample, rows, count, flags if any(flags) else (), self._extras)


def _input_for(sensor: DaqSensor, bench: Bench) -> Input:
    if sensor.quantity != "vibration":
        return VoltageInput(sensor.channel, sensor.range_v, needs_dc=sensor.quantity != "current")
    sensitivity = sensor.sensitivity_mv_per_g or bench.sensitivity_mv_per_g
    if sensitivity is None:
        raise UserError(
            f"The sensor on {sensor.channel} has no sensitivity_mv_per_g: "
            "add it from the sensor's calibration sheet"
        )
    range_g = sensor.range_g or IEPE_RANGE_MV / sensitivity
    return AccelerometerInput(sensor.channel, sensitivity, range_g, sensor.excitation_ma)


def _extra_sensor(bench: Bench, quantity: Extra) -> DaqSensor | None:
    """The sensor of that quantity, or else the sensor or input that the top-level key names."""
    sensors = daq_settings(bench).sensors
    key, scale = (bench.speed_channel, bench.speed_scale) if quantity == "speed" else (bench.load_channel, 1)
    own = [sensor for sensor in sensors if sensor.quantity == quantity]
    if own or not key:
        return own[0] if own else None
    for sensor in sensors:
        if quantity == "load" and sensor.quantity == "torque" and key in (sensor.name, sensor.channel):
            return sensor
    if scale is None:
        raise UserError(f"speed_channel {key} gives volts: add speed_scale, where volts x speed_scale = rpm")
    try:
        return validate(DaqSensor, {"channel": key, "quantity": quantity, "scale": scale})
    except UserError as error:
        raise UserError(f"{quantity}_{error}") from None
