"""The data that pass between stages. Signals are `(channels, samples)`; time is the sample index."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..configs.channels import Channel

Samples = NDArray[np.float32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

Memory = dict[str, NDArray[Any]]
"""What stages remember of a stream's past, each under its own keys. It starts empty.

It travels with each window, so any worker can carry on where another stopped. Stages replace its arrays
and never write into them.
"""
KEPT = "kept."
"""Memory under a key that starts so outlasts a restart and a change of model. It must be small."""

SpeedSource = Literal["tach", "stated", "channel", "controller", "signal"]

Extra = Literal["tach", "speed", "load"]
"""A row that comes with a block's signal, and is no part of it."""
EXTRAS: tuple[Extra, ...] = ("tach", "speed", "load")

MAINS_HZ = (50.0, 60.0)
MM_S2_PER_G = 9806.65


@dataclass(frozen=True)
class Stream:
    """What holds for every block of a source."""

    rate_hz: float
    channels: tuple[Channel, ...]
    """One for each row of a block's signal."""
    has_tach: bool = False
    speed_rpm: float | None = None
    """The speed that the source itself states, as some files do."""
    tach_ppr: int | None = None
    """The tach's pulses a turn, where the source itself states them, as our own recordings do."""
    has_speed: bool = False
    has_load: bool = False
    speed_calibrated: bool = False
    """Whether a stated unit or scale puts the speed row in rpm. If not, it is only taken to be."""

    @property
    def extras(self) -> tuple[Extra, ...]:
        """The rows that each block has beside its signal."""
        present = (self.has_tach, self.has_speed, self.has_load)
        return tuple(extra for extra, has in zip(EXTRAS, present, strict=True) if has)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)


@dataclass(frozen=True)
class Block:
    """Consecutive samples. A block that does not start where the last one ended follows a gap."""

    first_sample: int
    signal: Samples
    """`(channels, samples)`, each row in its channel's unit."""
    tach: Samples | None = None
    flags: tuple[str, ...] = ()
    """Empty, or each channel's "", "overload", "open", "short", "settling" or "pulse_train"."""
    speed: Samples | None = None
    """The speed channel in rpm, one value for each sample; NaN where it is not known."""
    load: Samples | None = None
    """The same for the torque or load, in any unit."""
    origin: float | None = None
    """When sample 0 would have been taken, by the clock of this block's recording, if that has one."""

    @classmethod
    def from_rows(
        cls,
        first_sample: int,
        rows: Samples,
        channels: int,
        flags: tuple[str, ...] = (),
        extras: tuple[Extra, ...] = EXTRAS,
    ) -> "Block":
        """From a row for each of the `channels`, then one for each of the stream's `extras`."""
        return cls(
            first_sample, rows[:channels], flags=flags, **dict(zip(extras, rows[channels:], strict=False))
        )

    @property
    def extras(self) -> dict[Extra, Samples]:
        return {extra: row for extra in EXTRAS if (row := getattr(self, extra)) is not None}

    @property
    def samples(self) -> int:
        return int(self.signal.shape[1])

    @property
    def end_sample(self) -> int:
        return self.first_sample + self.samples

    def part(self, start: int, stop: int | None = None) -> "Block":
        """A view of the samples from `start` up to `stop`, both counted from the block's first."""
        extras = {extra: row[start:stop] for extra, row in self.extras.items()}
        return Block(
            self.first_sample + start,
            self.signal[:, start:stop],
            flags=self.flags,
            origin=self.origin,
            **extras,
        )

    def frames(self) -> Samples:
        """`(samples, channels)`, with each extra row as one more channel."""
        extras = self.extras
        return (np.vstack([self.signal, *extras.values()]) if extras else self.signal).T


@dataclass(frozen=True)
class Window:
    """A whole number of turns without a gap or, while no speed is known, a stretch of fixed length."""

    first_sample: int
    signal: Samples
    rate_hz: float
    turns: int
    speed_rpm: float
    """The mean speed; 0 while none is known, as when the tach is silent."""
    speed_source: SpeedSource
    edges: Floats
    """Fractional sample positions from `first_sample`, at equal steps of shaft angle.

    The first and last bound the `turns` turns. Empty while no speed is known.
    """
    after_gap: bool = False
    """Whether this window does not continue the one before it. True for a stream's first window."""
    flags: tuple[str, ...] = ()
    """As in `Block`, over the whole window."""
    load: float | None = None
    """The mean torque or load, in the bench's own unit, where it is known."""
    speed_doubt: str = ""
    """Why orders cannot be trusted, in words, such as that two speeds fit. Empty if they can."""

    @property
    def samples(self) -> int:
        return int(self.signal.shape[1])

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz
