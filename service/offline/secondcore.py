"""A long recording on two cores: a second process takes the features, and this one does the rest.

Each step keeps its own keys in the memory, and sees the windows in order, so the results are those of one
core. Stretches of a recording cannot be shared out instead: sensors are judged by all their past.
"""

import itertools
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...configs.errors import UserError
from ...models.measurer import Measured, Measurer
from ...models.model import FeaturePath
from ...processing.condition import Condition
from ...processing.observation import Observation
from ...processing.signals import Floats, Memory, Window
from .lifeline import follow, lifeline

PAYING_WINDOWS = 500
"""Fewer than these are done before a new process has imported its libraries."""
BATCH_BYTES, MOST_BATCH_WINDOWS = 1_000_000, 16
BATCHES_AHEAD = 4
SLOT_BYTES = 4 * BATCH_BYTES
"""A batch's signals and their transforms, with room for its windows to grow."""

_Features = tuple[list[Floats | None], Memory]
"""A batch's, and what they changed in the memory."""
_Batch = tuple[tuple[Window, ...], tuple[Condition, ...], Future[_Features]]


class _Helper:
    """What the second process holds from batch to batch."""

    path: FeaturePath
    memory: Memory
    slots: NDArray[np.uint8]


class _Slotted(np.ndarray[Any, Any]):
    """An array in the shared slots. Only its place goes through the pipe, which costs far more a byte."""

    place: int

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _from_slots, (self.shape, self.dtype.str, self.place)


class _Slot:
    """The shared memory of one batch. It is used again once that batch's features are back."""

    def __init__(self, slots: NDArray[np.uint8], number: int) -> None:
        self._slots, self._free = slots, number * SLOT_BYTES
        self._end = self._free + SLOT_BYTES

    def take(self, seen: Observation) -> Observation:
        """With its large arrays in this slot, as far as they fit."""
        assert seen.condition is not None
        assert seen.lines is not None
        window, lines = replace(seen.window, signal=self._put(seen.window.signal)), self._put(seen.lines)
        return replace(seen, window=window, lines=lines, condition=replace(seen.condition, lines=lines))

    def _put(self, array: NDArray[Any]) -> NDArray[Any]:
        if self._free + array.nbytes > self._end:
            return array
        slotted = _Slotted(array.shape, array.dtype, self._slots, self._free)
        slotted[...], slotted.place = array, self._free
        self._free += array.nbytes
        return slotted


def measure_ahead(
    measurer: Measurer, windows: Iterator[Window], memory: Memory, samples: int
) -> Generator[Measured, None, None]:
    """Each window with what `measurer.measure` gives. The recording has so many `samples` in all."""
    for window in windows:
        yield window, *measurer.measure(window, memory)
        if samples > PAYING_WINDOWS * window.samples:
            break
    else:
        return
    size = min(max(BATCH_BYTES // window.signal.nbytes, 1), MOST_BATCH_WINDOWS)
    context, numbers = get_context("spawn"), itertools.cycle(range(BATCHES_AHEAD + 1))
    shared = context.RawArray("B", (BATCHES_AHEAD + 1) * SLOT_BYTES)
    with ProcessPoolExecutor(1, context, _start, (shared, *lifeline())) as helper:
        ready = helper.submit(_prepare, measurer.path)
        for window in windows:
            yield window, *measurer.measure(window, memory)
            if ready.done():
                break
        ready.result()
        helper.submit(_remember, dict(memory))
        batches: deque[_Batch] = deque()
        errors: list[UserError] = []
        windows = _until_error(windows, errors)
        while (cut := tuple(itertools.islice(windows, size))) or batches:
            if cut:
                conditions, seen = zip(*(measurer.observe(window, memory) for window in cut), strict=True)
                slot = _Slot(np.asarray(shared), next(numbers))
                sent = [each and slot.take(each) for each in seen]
                batches.append((cut, conditions, helper.submit(_take_features, sent)))
            if not cut or len(batches) > BATCHES_AHEAD:
                cut, conditions, taken = batches.popleft()
                features, changes = taken.result()
                memory.update(changes)
                yield from zip(cut, conditions, features, strict=True)
    if errors:
        raise errors[0]


def _until_error(windows: Iterator[Window], errors: list[UserError]) -> Iterator[Window]:
    """So that the windows before a damaged part of the file are still diagnosed."""
    try:
        yield from windows
    except UserError as error:
        errors.append(error)


def _start(shared: Any, line: Connection) -> None:
    follow(line)
    _Helper.slots = np.asarray(shared)


def _from_slots(shape: tuple[int, ...], dtype: str, place: int) -> NDArray[Any]:
    return np.ndarray(shape, dtype, _Helper.slots, place).copy()  # The memory may keep a part of it.


def _prepare(path: FeaturePath) -> None:
    _Helper.path = path
    _ = path.extractor


def _remember(memory: Memory) -> None:
    _Helper.memory = memory


def _take_features(observations: list[Observation | None]) -> _Features:
    memory, before = _Helper.memory, dict(_Helper.memory)
    features = [_Helper.path.measure(seen, memory) if seen else None for seen in observations]
    return features, {key: array for key, array in memory.items() if array is not before.get(key)}
