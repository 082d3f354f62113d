"""A capture on disk: an ordinary recording, plus all that it takes to diagnose its windows again."""

import dataclasses
import hashlib
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...acquisition.readers.npz import write_recording
from ...configs.bench import Bench
from ...configs.channels import Channel
from ...configs.errors import UserError
from ...processing.signals import Memory, Stream, Window
from ..messages import Alarm
from ..packing import unpack_memory

VERSION = 2
FOLDER_NAME = "captures"
_NAME = re.compile(r"(\d{8,})-[\w-]*\.npz", re.ASCII)
_ABOUT, _EDGES, _MEMORY = "rotorwatch_capture", "rotorwatch_edges", "rotorwatch_memory"


class Heard(NamedTuple):
    """A window as the daemon diagnosed it."""

    window: Window
    memory_before: bytes
    sequence: int
    learn: bool
    """Whether a baseline was free to learn from it."""

    @property
    def size_bytes(self) -> int:
        return self.window.signal.nbytes + self.window.edges.nbytes + len(self.memory_before) + 500


@dataclass(frozen=True)
class Capture:
    """The signal around an alarm."""

    stream: Stream
    bench: Bench
    model: str
    """The hash of the model that diagnosed it, as in a diagnosis."""
    settings_hash: str
    alarms: list[Alarm]
    complete: bool
    """False until the signal after the alarm has been added."""
    steps: list[tuple[Window, Memory | None, int]]
    """Each window, the memory that it was diagnosed with (None: what the last one left), and its sequence."""
    in_alarm: frozenset[int]
    """The sequences at which an alarm of the motor kept a baseline from learning."""


def capture_name(alarm: Alarm) -> str:
    """A name that any file system takes. The id makes it unique; the words are only a hint."""
    words = (re.sub(r"\W+", "_", text, flags=re.ASCII)[:32] for text in (alarm["bench"], alarm["name"]))
    return f"{alarm['id']:08d}-{'-'.join(words)}.npz"


def list_captures(folder: Path) -> list[Path]:
    """The captures in a data folder, oldest first."""
    matches = [(_NAME.fullmatch(path.name), path) for path in (folder / FOLDER_NAME).glob("*.npz")]
    return [path for _, path in sorted((int(match[1]), path) for match, path in matches if match)]


def locate_capture(folder: Path, name: str) -> Path | None:
    """The file that an alarm's `capture` names; None if it has aged out, or `name` is no capture's."""
    path = folder / FOLDER_NAME / name
    return path if len(name) < 100 and _NAME.fullmatch(name) and path.is_file() else None


def write_capture(
    path: Path,
    heard: Sequence[Heard],
    *,
    stream: Stream,
    bench: Bench,
    model: str,
    alarms: Sequence[Alarm],
    complete: bool,
) -> None:
    """Save the windows atomically."""
    steps, memories = [], []
    for index, (window, memory, sequence, _) in enumerate(heard):
        follows = index > 0 and sequence == heard[index - 1].sequence + 1 and not window.after_gap
        memories.append(b"" if follows else memory)
        sizes = {"signal": window.samples, "edges": len(window.edges)}
        steps.append([vars(window) | sizes, None if follows else len(memory), sequence])
    settings = bench.model_dump(mode="json")
    about = {
        "version": VERSION,
        "stream": dataclasses.asdict(stream),
        "bench": settings,
        "settings_hash": hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest(),
        "model": model,
        "alarms": alarms,
        "complete": complete,
        "steps": steps,
        "in_alarm": [step.sequence for step in heard if not step.learn],
    }
    windows = [step.window for step in heard]
    extra = {
        _ABOUT: np.frombuffer(json.dumps(about, default=np.generic.item).encode(), np.uint8),
        _EDGES: np.concatenate([window.edges for window in windows]),
        _MEMORY: np.frombuffer(b"".join(memories), np.uint8),
    }
    write_windows(path, windows, stream, extra)


def write_windows(
    path: Path, windows: Sequence[Window], stream: Stream, extra: dict[str, Any] | None = None
) -> None:
    """Save the windows as an ordinary recording, with their median speed in place of the tach."""
    speeds_rpm = [window.speed_rpm for window in windows if window.speed_rpm > 0]
    write_recording(
        path,
        np.concatenate([window.signal for window in windows], axis=1),
        stream,
        speed_rpm=float(np.median(speeds_rpm)) if speeds_rpm else None,
        gaps=_gaps(windows),
        extra=extra,
    )


def _gaps(windows: Sequence[Window]) -> list[tuple[int, int]]:
    """Each column of the joined signal that follows missing samples, and how many are missing."""
    gaps, column = [], 0
    for before, window in itertools.pairwise(windows):
        column += before.samples
        missing = window.first_sample - before.first_sample - before.samples
        if missing > 0 or window.after_gap:
            gaps.append((column, max(missing, 1)))
    return gaps


def read_capture(path: Path) -> Capture | None:
    """The capture in a file, or None if it is any other kind of file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if f"{_ABOUT}.npy" not in archive.namelist():
                return None
    except (OSError, zipfile.BadZipFile):
        return None
    try:
        with np.load(path) as file:
            about = json.loads(file[_ABOUT].tobytes())
            if about["version"] > VERSION:
                raise UserError(f"{path} is a capture from a newer rotorwatch: upgrade to replay it")
            return Capture(
                _stream(about["stream"]),
                Bench.model_validate(about["bench"]),
                **{key: about[key] for key in ("model", "settings_hash", "alarms", "complete")},
                steps=_steps(about["steps"], file["signal"], file[_EDGES], file[_MEMORY].tobytes()),
                in_alarm=frozenset(about.get("in_alarm", ())),
            )
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The capture {path} is damaged ({error}): copy it from the daemon again") from None


def _stream(fields: dict[str, Any]) -> Stream:
    if "full_scale_g" in fields:  # Version 1 had only vibration in g, and listed names and ranges apart.
        ranges = fields.pop("full_scale_g") or itertools.repeat(None)
        fields["channels"] = [
            {"name": n, "full_scale": r} for n, r in zip(fields["channels"], ranges, strict=False)
        ]
    return Stream(**{**fields, "channels": tuple(Channel(**channel) for channel in fields["channels"])})


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def _steps(
    listed: list[Any], signal: Any, edges: Any, memories: bytes
) -> list[tuple[Window, Memory | None, int]]:
    steps = []
    for fields, memory_bytes, sequence in listed:
        own_signal, signal = np.split(signal, [fields["signal"]], axis=1)
        own_edges, edges = np.split(edges, [fields["edges"]])
        memory = None
        if memory_bytes is not None:
            memory, memories = unpack_memory(memories[:memory_bytes]), memories[memory_bytes:]
        arrays: dict[str, Any] = {"signal": own_signal, "edges": own_edges}
        steps.append((Window(**_with_tuples(fields) | arrays), memory, sequence))
    return steps
