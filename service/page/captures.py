"""A capture as the page shows it: its windows with what the daemon made of each, and its curves."""

import time
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...processing.signals import Window
from ..messages import Alarm
from ..monitor.capturefile import Capture, read_capture
from ..monitor.captures import QUIET_S
from ..monitor.history import HistoryReader
from ..monitor.series import SEVERITIES, SeriesLayout, unpack
from . import queries
from .evidence import Evidence, Examiner
from .signals import channel_of, waveform, window_curves

_CLOCK_SLACK_S = 60


class WindowVerdict(NamedTuple):
    """What the daemon made of a window. All None once the history has thinned it away."""

    state: str | None = None
    quality: str | None = None
    verdict: str | None = None
    severity: str | None = None


@dataclass(frozen=True)
class Opened:
    path: Path
    capture: Capture
    windows: list[Window]
    outcomes: list[WindowVerdict]

    @classmethod
    def read(cls, path: Path, history: HistoryReader) -> Self:
        capture = read_capture(path)
        if capture is None:
            raise UserError(f"{path} is damaged, or has just aged out: open another capture")
        windows = [window for window, _, _ in capture.steps]
        reach_s = sum(window.duration_s for window in windows) + _CLOCK_SLACK_S
        moment = capture.alarms[0]["time"]
        rows = history.rows(capture.bench.name, 0, moment - reach_s, moment + reach_s)
        known = {
            (sequence, sample): WindowVerdict(state, quality, verdict, _severity(layout, data))
            for layout, _, data, sequence, sample, state, quality, verdict, *_ in rows
        }
        keys = [(sequence, window.first_sample) for window, _, sequence in capture.steps]
        return cls(path, capture, windows, [known.get(key, WindowVerdict()) for key in keys])

    def alarm(self, alarm_id: int | None, name: str | None) -> Alarm:
        """The alarm of that id or, failing that, the last of that name before it; else the first."""
        alarms = self.capture.alarms
        earlier = [alarm for alarm in alarms if alarm["id"] <= (alarm_id or 0)]
        matching = [alarm for alarm in earlier if alarm["id"] == alarm_id or alarm["name"] == name]
        return matching[-1] if matching else alarms[0]

    def is_growing(self, after_s: float) -> bool:
        """Whether the daemon may still add the signal after the alarm. If it was killed, it never will."""
        return not self.capture.complete and time.time() < self.path.stat().st_mtime + after_s + QUIET_S

    def position(self, alarm: Alarm) -> int:
        """The window in which the alarm came."""
        earlier = [index for index, step in enumerate(self.capture.steps) if step[2] <= alarm["sequence"]]
        return max(earlier, default=0)

    def is_steady(self, first: int, last: int) -> bool:
        return is_steady(self.windows[first : last + 1], self.capture.bench)

    def likely_span(self, alarm: Alarm) -> tuple[int, int]:
        """The first and last window that show what the alarm is about.

        A capture may start before the fault did, and end with someone stopping the motor. So this is the run
        of windows like the alarm's own. It reaches back only as far as the verdict named the same fault.
        """
        first = last = at = self.position(alarm)
        like = [outcome[:3] == self.outcomes[at][:3] for outcome in self.outcomes]
        # The last windows of a fresh capture may not be in the history yet.
        goes_on = [same or not outcome.verdict for same, outcome in zip(like, self.outcomes, strict=True)]
        while last + 1 < len(like) and goes_on[last + 1] and self.is_steady(first, last + 1):
            last += 1
        if alarm["kind"] == "fault" and self.outcomes[at].verdict:
            while first and like[first - 1] and self.is_steady(first - 1, last):
                first -= 1
        return first, last

    def _examine(self, position: int, examiner: Examiner) -> Evidence:
        """From the last window that has its memory stored."""
        capture = self.capture
        name = self.path, capture.alarms[0]["time"], capture.steps[position][2]
        if name in examiner.last:
            return examiner.last[name]
        memories = {
            index: step[1] for index, step in enumerate(capture.steps[: position + 1]) if step[1] is not None
        }
        first = max(memories)
        windows = self.windows[first : position + 1]
        learns = [sequence not in capture.in_alarm for _, _, sequence in capture.steps[first:position]]
        evidence = examiner.examine(
            capture.bench, capture.stream, capture.model, windows, memories[first], learns
        )
        examiner.last = {name: evidence} if evidence.is_original else {}
        return evidence

    def describe(self, alarm: Alarm, query: queries.Capture, examiner: Examiner) -> dict[str, Any]:
        """Times are seconds from the end of the alarm's window, with any gaps closed up."""
        capture = self.capture
        at = self.position(alarm)
        shown = at if query.window is None else query.window
        if shown >= len(self.windows):
            raise UserError(f"There is no window {shown}: choose from 0 to {len(self.windows) - 1}")
        bounds_s = np.array([0, *accumulate(window.duration_s for window in self.windows)])
        alarm_s = bounds_s[at + 1]
        signal = channel_of(self.windows, query.channel)
        evidence = self._examine(shown, examiner)
        whole = waveform(signal, capture.stream.rate_hz, (query.whole_from_s, query.whole_to_s), -alarm_s)
        times_s = (bounds_s - alarm_s).round(4).tolist()
        return {
            "bench": capture.bench.name,
            "alarm": alarm,
            "complete": capture.complete,
            "channels": capture.stream.names,
            "rate_hz": capture.stream.rate_hz,
            "windows": [
                {"start_s": times_s[index], "end_s": times_s[index + 1], "speed_rpm": window.speed_rpm}
                | self.outcomes[index]._asdict()
                for index, window in enumerate(self.windows)
            ],
            "span": self.likely_span(alarm),
            "whole": whole,
            "suspect": _suspect(alarm, evidence),
            "window": shown,
            "signal": window_curves(evidence, query, self.windows[:shown]),
        }


def is_steady(windows: list[Window], bench: Bench) -> bool:
    """Whether one stated speed describes these windows."""
    speeds_rpm = [window.speed_rpm for window in windows]
    spread = bench.limits.speed_change_percent / 100
    return min(speeds_rpm) > 0 and max(speeds_rpm) <= min(speeds_rpm) * (1 + spread)


def _suspect(alarm: Alarm, evidence: Evidence) -> int:
    """The channel that an alarm is about; the first, if it names none."""
    rows = evidence.rows | {name: row for row, name in enumerate(evidence.stream.names)}
    return rows.get(alarm["name"].partition(":")[2] or evidence.diagnosis["sensor"] or "", 0)


def _severity(layout: SeriesLayout, data: bytes) -> str | None:
    rank = dict(zip(layout.series, unpack([data]).tolist(), strict=True)).get("severity", np.nan)
    return None if np.isnan(rank) else str(SEVERITIES[int(rank)])
