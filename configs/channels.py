"""What a channel measures."""

from dataclasses import dataclass
from typing import Literal

Quantity = Literal["vibration", "current", "torque", "temperature"]
UNITS = {"vibration": "g", "current": "A", "torque": "N·m", "temperature": "°C", "speed": "rpm", "load": ""}
"""What each quantity is delivered in, in the order of a block's rows."""
PHASES = ("A", "B", "C")
"""What current channels are called, in the order that they are given."""


@dataclass(frozen=True)
class Channel:
    """One row of a signal."""

    name: str
    quantity: Quantity = "vibration"
    unit: str = "g"
    """Of the samples as they are delivered: "g" for vibration and "A" for current. Empty if it is unknown."""
    full_scale: float | None = None
    """The level at which it clips, where that is known."""


def accelerometers(*names: str, full_scale: float | None = None) -> tuple[Channel, ...]:
    """Vibration channels in g."""
    return tuple(Channel(name, full_scale=full_scale) for name in names)
