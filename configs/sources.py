"""The `[source]` table: where a bench's samples come from."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from .channels import UNITS, Quantity
from .ranges import MAX_CHANNELS, RateHz
from .section import Section, UserPath
from .simulator import SimulatorSettings

GRPC_PORT = 31763
"""The NI gRPC Device Server's own default."""
_ACCELEROMETER_KEYS = ("sensitivity_mv_per_g", "range_g", "excitation_ma")
_VOLTAGE_KEYS = ("scale", "offset", "range_v")


def _one_input(name: str) -> str:
    if not re.fullmatch(r"[^/:,]+/ai\d+", name := name.strip().removeprefix("/"), re.IGNORECASE):
        raise ValueError(f"{name!r} is not one analog input: write it like cDAQ1Mod1/ai0")
    return name


def host_and_port(server: str) -> str:
    match = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(?::(\d{1,5}))?", server.strip(), re.ASCII)
    if match is None or not 0 < int(match[2] or GRPC_PORT) < 65536:
        raise ValueError(f"{server!r} is not an address: write it like bench-pc:{GRPC_PORT}")
    return f"{match[1]}:{match[2] or GRPC_PORT}"


AnalogInput = Annotated[str, AfterValidator(_one_input)]
Server = Annotated[str, AfterValidator(host_and_port)]
"""An NI gRPC Device Server."""


class DaqSensor(Section):
    """An IEPE accelerometer or, for any other quantity, a voltage with its scale."""

    channel: AnalogInput
    name: str | None = Field(None, min_length=1, max_length=64)
    quantity: Literal[Quantity, "speed", "load"] = "vibration"
    sensitivity_mv_per_g: float | None = Field(None, gt=0)
    """Without it, the bench's. There is no default, because a wrong one scales every level."""
    range_g: float | None = Field(None, gt=0)
    """Without it, what 5 V stands for. The device rounds it up to a range that it has."""
    excitation_ma: float | None = Field(None, ge=0, le=20)
    """Without it, the device's lowest. 0 is for a sensor with its own supply."""
    scale: float | None = None
    """Volts x scale + offset = the value. A negative scale turns a clamp round."""
    offset: float | None = None
    range_v: float | None = Field(None, gt=0)
    """Without it, the device's widest."""

    @field_validator("quantity", mode="before")
    @classmethod
    def _in_any_case(cls, quantity: object) -> object:
        return quantity.lower() if isinstance(quantity, str) else quantity

    @model_validator(mode="after")
    def _keys_fit_the_quantity(self) -> Self:
        vibration = self.quantity == "vibration"
        for key in _VOLTAGE_KEYS if vibration else _ACCELEROMETER_KEYS:
            if getattr(self, key) is not None:
                raise ValueError(
                    f"{key} is not for a {self.quantity} sensor: remove it, or set the right quantity"
                )
        if not (vibration or self.scale):
            unit = UNITS[self.quantity] or "the load"
            raise ValueError(f"{self.channel} needs its scale: volts x scale = {unit}")
        return self

    @property
    def label(self) -> str:
        return self.name or self.channel


class DaqSettings(Section):
    """Sensors, and perhaps a tach, on an NI DAQ."""

    kind: Literal["nidaq"] = "nidaq"
    sensors: tuple[DaqSensor, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    rate_hz: RateHz | None = None
    tach: AnalogInput | None = None
    tach_range_v: float = Field(5.0, gt=0)
    settle_s: float | None = Field(None, ge=0, le=600)
    """Without it, as long as the device's coupling needs."""
    timeout_s: float = Field(1.0, gt=0, le=60)
    server: Server | None = None

    @model_validator(mode="after")
    def _is_a_whole_bench(self) -> Self:
        inputs = [sensor.channel for sensor in self.sensors] + ([self.tach] if self.tach else [])
        for names in (map(str.lower, inputs), (sensor.label for sensor in self.sensors)):
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{name} is used {count} times: give each sensor its own input and name")
        counts = Counter(sensor.quantity for sensor in self.sensors)
        if not (counts["vibration"] or counts["current"]):
            raise ValueError("no sensor can show a fault: add an accelerometer or a current clamp")
        if max(counts["speed"], counts["load"]) > 1:
            raise ValueError("a bench has one speed and one load: remove the other sensors of that quantity")
        return self

    @property
    def live(self) -> bool:
        return True


class ReplaySettings(Section):
    """Consecutive recordings of one machine, with a gap between them."""

    kind: Literal["replay"] = "replay"
    files: tuple[UserPath, ...] = Field(min_length=1)
    real_time: bool = True

    @property
    def live(self) -> bool:
        return False


SourceSettings = Annotated[DaqSettings | ReplaySettings | SimulatorSettings, Field(discriminator="kind")]
