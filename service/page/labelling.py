"""Copying part of a capture out of the ageing store, and listing it in a training manifest."""

import re
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import TypedDict

from ...acquisition.manifest import Entry, append_entry, change_entry, entries_so_far
from ...configs.errors import UserError
from ...processing.signals import Stream, Window
from ..monitor.capturefile import write_windows
from .captures import Opened

MIN_WINDOWS = 4
"""Training needs three of a label. It cuts the signal anew at the stated speed, which may cost one."""


class Labelled(TypedDict):
    """A run of a capture's windows that the manifest lists."""

    label: str
    first: int
    last: int
    path: str
    file: str
    """As the manifest gives the path."""


def labelled_parts(entries: list[Entry], opened: Opened) -> list[Labelled]:
    """They are known by their files' names, which a spreadsheet leaves as they are."""
    name = re.compile(re.escape(_stem(opened)) + r"-(\d+)-(\d+)\.npz")
    return [
        Labelled(
            label=entry.label,
            first=int(match[1]),
            last=int(match[2]),
            path=str(entry.path),
            file=entry.columns["path"],
        )
        for entry in entries
        if (match := name.fullmatch(entry.path.name))
    ]


def add_label(manifest: Path, opened: Opened, label: str, first: int, last: int) -> Labelled:
    """Save windows `first` to `last` beside the manifest, and add their row. Asking twice adds one."""
    _check_span(opened, first, last)
    for part in labelled_parts(entries_so_far(manifest), opened):
        if (part["label"], part["first"], part["last"]) == (label, first, last):
            return part
        if first <= part["last"] and part["first"] <= last:
            raise UserError(
                f"Some of this part is already labelled {part['label']!r}: "
                "choose another part, or change or remove that label"
            )
    capture, path = opened.capture, manifest.with_name(f"{_stem(opened)}-{first}-{last}.npz")
    windows = opened.windows[first : last + 1]
    save_labelled(manifest, path, windows, capture.stream, capture.bench.name, label, _moment(opened))
    return Labelled(label=label, first=first, last=last, path=str(path), file=path.name)


def save_labelled(
    manifest: Path,
    path: Path,
    windows: list[Window],
    stream: Stream,
    bench: str,
    label: str,
    moment: datetime,
) -> None:
    write_windows(path, windows, stream)
    row = {
        "path": path.name,
        "label": label,
        "group": _group(bench, label),
        "speed_rpm": f"{median(window.speed_rpm for window in windows):.2f}",
        "bench": bench,
        "recorded": moment.isoformat(timespec="seconds"),
    }
    if loads := [window.load for window in windows if window.load is not None]:
        row["load"] = f"{median(loads):.4f}"
    try:
        append_entry(manifest, row)
    except UserError:
        path.unlink(missing_ok=True)
        raise


def change_label(manifest: Path, bench: str, file: str, label: str) -> None:
    """The group follows the label, unless someone has set it."""
    rows = [entry for entry in entries_so_far(manifest) if entry.columns["path"] == file]
    follows = all(entry.group == _group(bench, entry.label) for entry in rows)
    change_entry(manifest, file, {"label": label} | ({"group": _group(bench, label)} if follows else {}))


def _group(bench: str, label: str) -> str:
    """Captures of one fault on one bench show the same damaged part, so no test may split them."""
    return f"{bench} {label}"


def _check_span(opened: Opened, first: int, last: int) -> None:
    """Refuse a part that training would find nothing in."""
    if not first + MIN_WINDOWS - 1 <= last < len(opened.windows):
        raise UserError(
            f"Choose at least {MIN_WINDOWS} of the capture's {len(opened.windows)} windows. "
            "[storage] capture_before_s and capture_after_s make later captures longer."
        )
    if not opened.is_steady(first, last):
        raise UserError("The shaft stands or changes speed in this part: choose a part at one speed")
    qualities = {outcome.quality for outcome in opened.outcomes[first : last + 1]}
    if bad := sorted(quality for quality in qualities if quality not in ("ok", None)):
        raise UserError(
            f"The signal in this part is unfit to train on ({', '.join(bad)}): choose another part"
        )


def _moment(opened: Opened) -> datetime:
    return datetime.fromtimestamp(opened.capture.alarms[0]["time"], UTC)


def _stem(opened: Opened) -> str:
    """With the time, since a manifest may outlast the data folder that numbered the capture."""
    return f"{_moment(opened):%Y%m%d-%H%M%S}-{opened.path.stem}"
