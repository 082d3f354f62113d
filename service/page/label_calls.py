"""The calls that read and change a bench's training manifest."""

from typing import TYPE_CHECKING, Any

from ...configs.errors import UserError
from . import queries
from .backend import Backend
from .command import retrain_command
from .signal_calls import open_capture

if TYPE_CHECKING:
    from ...acquisition.manifest import Entry


def listing(backend: Backend, bench: str) -> tuple[list["Entry"], dict[str, Any]]:
    """The manifest's rows, and what the page says of it. If it is unreadable, that is all it says."""
    from ...acquisition.manifest import entries_so_far
    from .labelnames import MEANINGFUL

    manifest = backend.manifest(bench)
    try:
        entries, problem = entries_so_far(manifest), None
    except UserError as error:
        entries, problem = [], str(error)
    used = sorted({entry.label for entry in entries if entry.label})
    choices = list(dict.fromkeys([*MEANINGFUL, *backend.live.labels(bench), *used]))
    return entries, {"path": str(manifest), "choices": choices, "problem": problem}


def labels(backend: Backend, query: queries.OfBench) -> dict[str, Any]:
    entries, manifest = listing(backend, backend.bench(query).name)
    rows = [
        {
            "file": entry.columns["path"],
            "label": entry.label,
            "speed_rpm": entry.speed_rpm,
            "recorded": entry.columns.get("recorded"),
        }
        for entry in entries
    ]
    return manifest | {"rows": rows, "command": retrain_command(backend.settings, backend.bench(query))}


def label(backend: Backend, query: queries.Label) -> dict[str, Any]:
    from .labelling import add_label

    opened = open_capture(backend, query)
    bench = opened.capture.bench.name
    manifest = backend.manifest(bench)
    added = add_label(manifest, opened, _chosen(backend, bench, query), query.first, query.last)
    return {"manifest": str(manifest), **added}


def relabel(backend: Backend, query: queries.Relabel) -> str:
    from .labelling import change_label

    bench = backend.bench(query).name
    chosen = _chosen(backend, bench, query)
    change_label(backend.manifest(bench), bench, query.file, chosen)
    return chosen


def unlabel(backend: Backend, query: queries.OfRow) -> None:
    from ...acquisition.manifest import change_entry

    change_entry(backend.manifest(backend.bench(query).name), query.file, None)


def sample(backend: Backend, query: queries.OfBench) -> dict[str, Any]:
    from .sampling import take_healthy_sample

    return take_healthy_sample(backend, backend.bench(query))


def _chosen(backend: Backend, bench: str, query: queries.Label | queries.Relabel) -> str:
    from .labelnames import choose_label

    return choose_label(query.label, listing(backend, bench)[1]["choices"], new=query.new)
