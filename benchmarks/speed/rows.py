"""One line of the speed table, and the timing that its comparisons share."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str
    """What it is compared with, and that side's figure."""
    ratio: float
    target: str = ""
    met: bool = False

    def __str__(self) -> str:
        """A line of Markdown. A row with no target is only for information."""
        met = ("yes" if self.met else "no") if self.target else ""
        return f"| {self.work} | {self.ours} | {self.beside} | {self.ratio:.3g}x | {self.target} | {met} |"


def cpu_seconds(work: Callable[[], object], calls: int = 1) -> float:
    """The processor time of one call, as the mean of `calls`."""
    started = time.process_time()
    for _ in range(calls):
        work()
    return (time.process_time() - started) / calls


def interleaved(*sides: Callable[[], object], rounds: int = 9, round_s: float = 0.1) -> list[float]:
    """Each side's median processor seconds a call. The sides take turns, so a busy machine slows all alike.

    A turn lasts `round_s` or more, well over the 16 ms tick of the processor clock on Windows.
    """
    counts = []
    for side in sides:
        side()
        calls = 1
        while cpu_seconds(side, calls) * calls < round_s:
            calls *= 2
        counts.append(calls)
    turns = [
        [cpu_seconds(side, calls) for side, calls in zip(sides, counts, strict=True)] for _ in range(rounds)
    ]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def speedup(work: str, ours_s: float, peer: str, peer_s: float, target: float) -> Row:
    """The row for work that should be `target` times as fast as a peer's."""
    ratio = peer_s / ours_s
    return Row(work, duration(ours_s), f"{peer}: {duration(peer_s)}", ratio, f"{target:g}x", ratio >= target)


def within(work: str, ours_s: float, limit_s: float) -> Row:
    """The row for work that should take less than a fixed time."""
    return Row(work, duration(ours_s), duration(limit_s), ours_s / limit_s, "under 1x", ours_s < limit_s)
