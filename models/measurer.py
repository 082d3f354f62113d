"""From a stream's window to its condition and features: the steps that every use of a model shares."""

from dataclasses import replace

import numpy as np

from ..configs.bench import Bench
from ..processing.condition import Condition, assess
from ..processing.observation import Observation
from ..processing.signals import Floats, Memory, Stream, Window
from .compatibility import check_fit
from .model import FeaturePath

Measured = tuple[Window, Condition, Floats | None]
"""A window, and what `Measurer.measure` gives for it."""


class Measurer:
    """Measures one stream's windows for a model. It refuses a stream that does not fit."""

    def __init__(self, bench: Bench, stream: Stream, path: FeaturePath) -> None:
        self._stream = stream
        self._limits = bench.limits
        self.path = path
        self._order = check_fit(bench, stream, path.setup)
        self._channels = tuple(stream.channels[index] for index in self._order)
        self._in_order = self._order == sorted(self._order)

    def arrange(self, window: Window) -> Window:
        """The window with its channels in the model's order."""
        if self._in_order:
            return window
        flags = tuple(window.flags[index] for index in self._order) if window.flags else ()
        return replace(window, signal=window.signal[self._order], flags=flags)

    def observe(self, window: Window, memory: Memory) -> tuple[Condition, Observation | None]:
        """The window's condition, and the window as the model takes it unless it allows no diagnosis."""
        condition = assess(window, memory, self._stream, self._limits)
        usable = condition.usable if self._in_order else condition.usable[self._order]
        if not usable.any():
            return condition, None
        window = self.arrange(window)
        if not usable.all():
            window = replace(window, signal=np.where(usable[:, None], window.signal, np.float32(0)))
        lines = condition.lines if self._in_order else condition.lines[self._order]
        return condition, Observation(window, self._channels, usable, condition, lines)

    def measure(self, window: Window, memory: Memory) -> tuple[Condition, Floats | None]:
        """The window's condition, and its features unless the signal allows no diagnosis."""
        condition, seen = self.observe(window, memory)
        return condition, None if seen is None else self.path.measure(seen, memory)
