"""What the daemon's processes say to each other. Each message is one frame of msgpack, checked on arrival.

A window stays with its sender until its result is back: acquisition keeps it until the hub has stored the
result, and the hub keeps it until a worker has answered. Plain PUSH/PULL loses what a dead peer had buffered.
"""

from dataclasses import dataclass, fields
from importlib import metadata
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from ...processing.signals import SpeedSource, Stream, Window
from ..messages import BaselinePoint, Diagnosis, SourceState

RELEASE = metadata.version("rotorwatch")
MAX_MESSAGE_BYTES = 128 << 20
"""Above any window and any model. A longer message is dropped, and counted."""

Count = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class PackedWindow:
    """A `Window` whose arrays are bytes."""

    first_sample: Count
    channels: Annotated[int, msgspec.Meta(ge=1)]
    signal: bytes
    rate_hz: Annotated[float, msgspec.Meta(gt=0)]
    turns: int
    speed_rpm: float
    speed_source: SpeedSource
    edges: bytes
    after_gap: bool
    flags: tuple[str, ...]
    load: float | None = None
    speed_doubt: str = ""

    def __post_init__(self) -> None:
        if not self.signal or len(self.signal) % (4 * self.channels) or len(self.edges) % 8:
            raise ValueError("the signal's length does not fit its shape")

    @classmethod
    def pack(cls, window: Window) -> Self:
        values = {field.name: getattr(window, field.name) for field in fields(window)}
        values = {
            key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()
        }
        values["signal"] = window.signal.astype("<f4", copy=False).tobytes()
        values["edges"] = window.edges.astype("<f8", copy=False).tobytes()
        return cls(channels=len(window.signal), **values)

    def unpack(self) -> Window:
        values = {field.name: getattr(self, field.name) for field in fields(Window)}
        values["signal"] = np.frombuffer(self.signal, "<f4").reshape(self.channels, -1)
        values["edges"] = np.frombuffer(self.edges, "<f8")
        return Window(**values)

    @property
    def end_sample(self) -> int:
        return self.first_sample + len(self.signal) // (4 * self.channels)

    @property
    def duration_s(self) -> float:
        return (self.end_sample - self.first_sample) / self.rate_hz


class _Message(msgspec.Struct, tag=True, frozen=True):
    pass


class _FromAcquisition(_Message, frozen=True):
    bench: str
    token: str
    """Known only to this daemon's own processes, so that a client cannot feed a bench."""


class Hello(_FromAcquisition, frozen=True):
    """A new acquisition process asks where to carry on."""


@dataclass(frozen=True)
class Mark:
    """A place in a bench's stream: the sequence number that comes next, and the window before it."""

    sequence: int = 0
    first_sample: int = 0
    end_sample: int = 0
    time: float = 0
    rate_hz: float = 0


class Position(_Message, frozen=True):
    """Where a bench's stream stands."""

    stored: Mark
    received: Mark
    produced: int


class Cut(_FromAcquisition, frozen=True):
    """A window, with the time of its last sample."""

    sequence: Count
    oldest: Count
    """The oldest window that the sender still has. Any before it can never be sent again."""
    time: float
    live: bool
    stream: Stream
    window: PackedWindow
    unbroken_from: Count = 0
    """The first sample after the source's last gap. The windower may skip samples where there is none."""
    recorded: float | None = None
    """The time of its last sample by its recording's own clock."""

    @property
    def mark(self) -> Mark:
        window = self.window
        return Mark(self.sequence + 1, window.first_sample, window.end_sample, self.time, window.rate_hz)


class Heartbeat(_FromAcquisition, frozen=True):
    """Acquisition's heartbeat. It follows the windows before `sent`, so it shows whether any were lost."""

    state: SourceState
    problem: str | None
    refused: bool
    """Whether the problem is a mistake in the settings, which waiting is unlikely to mend."""
    oldest: Count
    sent: Count
    attempt: int
    filling_s: float
    """How much unbroken signal has been read since the last window."""


class Receipt(_Message, frozen=True):
    """The windows before `stored` are done with. If `resend` is set, the hub lacks those from there on."""

    stored: int
    resend: int | None = None
    attempt: int = 0


class LineReport(_FromAcquisition, frozen=True):
    """The output process's heartbeat for one bench. `high` is None while a `problem` stands."""

    high: bool | None
    watchdog: bool
    problem: str | None


class Permit(_Message, frozen=True):
    """The answer to a `LineReport`, which is also sent at once when it changes."""

    bench: str
    may_run: bool


class Told(_Message, frozen=True):
    """What a bench's controller said, and when by the machine's monotonic clock."""

    at: float
    speed_rpm: float | None
    load: float | None


class Ready(_Message, frozen=True):
    """An idle worker's heartbeat."""

    release: str


class OtherRelease(_Message, frozen=True):
    """The hub's release, for a worker that is turned away: its beliefs might differ."""

    release: str


class Prepare(_Message, frozen=True):
    """All that a worker needs to diagnose one bench, which it builds and tries out."""

    job: int
    bench: dict[str, Any]
    stream: Stream
    turns: int
    model: bytes | None
    rules: str | None

    memory: bytes = b""
    accepts: bool = False
    """Whether to make the model from the baseline that `memory` holds."""
    is_trial: bool = False
    """Whether the model is to take the place of one that runs."""


class Diagnose(_Message, frozen=True):
    """A window, with the memory that the one before it left."""

    job: int
    bench: str
    sequence: int
    window: PackedWindow
    memory: bytes
    with_spectrum: bool = False
    learn: bool = True
    time: float | None = None


class Done(_Message, frozen=True):
    """A worker's answer. For `Prepare` it is the diagnosis of the trial window."""

    job: int
    diagnosis: Diagnosis
    memory: bytes
    spectrum_follows: bool = False
    """If one was asked for and the window has one."""
    coverage: list[BaselinePoint] | None = None
    """What the baseline covers, after `Prepare` and wherever that has changed."""
    trained: bool = False
    model: bytes | None = None
    """The one that `accepts` asked for."""


class Spectrum(_Message, frozen=True):
    """For the waterfall. It follows its job's `Done`, so that no diagnosis waits for it."""

    job: int
    bench: str
    data: bytes


class Failed(_Message, frozen=True):
    job: int
    reason: str


class Ping(_Message, frozen=True):
    """Sent only to learn whether the peer is still connected."""


ToHub = Hello | Cut | Heartbeat | LineReport | Ready | Done | Spectrum | Failed
ToAcquisition = Position | Receipt | Told
ToWorker = Prepare | Diagnose | Ping | OtherRelease

MALFORMED = (msgspec.DecodeError, UnicodeError, RecursionError)
encode = msgspec.msgpack.encode
