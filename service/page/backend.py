"""What the calls of the JSON API share. They block, so the server runs them on threads.

NumPy is imported by the calls that need it: a page that nobody opens stays small.
"""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...configs.bench import Bench, Settings
from ..client import Control
from . import queries
from .access import Refused
from .live import Live

if TYPE_CHECKING:
    from ..daemon.recent import Recent
    from ..monitor.history import HistoryReader
    from .evidence import Examiner
    from .held import HeldWindows


class Backend:
    def __init__(self, settings: Settings, control: Control) -> None:
        self.settings = settings
        self.control = control
        self.live = Live(control, settings.benches)

    @cached_property
    def history(self) -> "HistoryReader":
        from ..monitor.history import HistoryReader

        return HistoryReader(self.settings.storage.folder)

    @cached_property
    def held(self) -> "HeldWindows":
        from .held import HeldWindows

        return HeldWindows()

    @cached_property
    def examiner(self) -> "Examiner":
        from .evidence import Examiner

        return Examiner(self.control, self.settings.storage.folder)

    def bench(self, query: queries.OfBench | queries.Signal) -> Bench:
        if (chosen := self.settings.bench_named(query.bench)) is None:
            names = ", ".join(bench.name for bench in self.settings.benches)
            raise Refused(404, f"Name one of the benches: {names}")
        return chosen

    def manifest(self, bench: str) -> Path:
        return self.settings.page.manifest_of(bench, self.settings.storage.folder)

    def recent(self, bench: Bench, after: int | None = None) -> "Recent | None":
        from ..daemon.recent import Recent

        packed = self.control.recent(bench.name, after)
        return None if packed is None else msgspec.msgpack.decode(packed, type=Recent)
