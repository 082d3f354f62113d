"""What a report is made from, whether a test has just run or history is read."""

import time
from dataclasses import dataclass, field
from typing import Any

from ..messages import Alarm, MotorRecord
from ..monitor.findings import MotorTally
from ..monitor.outcome import Outcome, motor_alarms
from ..monitor.trends import Trend
from ..monitor.waterfall import Waterfall
from ..wording import duration_words

TREND_POINTS, WATERFALL_ROWS = 600, 200


@dataclass(frozen=True)
class Report:
    bench: str
    serial: str | None
    """None for a span of history, which has no `outcome` or `findings` either."""
    start: float
    end: float
    trend: Trend
    waterfall: Waterfall | None
    events: list[Alarm]
    """In order, after the last event of each alarm that already stood at the start."""
    settings: dict[str, Any]
    model: str = ""
    outcome: Outcome | None = None
    """None also while the motor is still on the bench."""
    findings: MotorTally | None = None
    motors: list[MotorRecord] = field(default_factory=list)
    """Those that were tested in a span."""
    files: list[str] = field(default_factory=list)
    reference: tuple[str, Waterfall] | None = None
    """Spectra of a sound motor, and what they are, for a run with no sound part of its own."""
    by_clock: bool = True
    """Whether times are POSIX seconds, and not seconds of signal."""

    def moment(self, seconds: float) -> str:
        if self.by_clock:
            return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
        return f"{duration_words(seconds)} into the test"

    @property
    def raised(self) -> list[Alarm]:
        """The `motor_alarms` among the events."""
        tally = MotorTally()
        for alarm in self.events:
            tally.hear_alarm(alarm)
        return motor_alarms(tally)

    @property
    def standing(self) -> list[Alarm]:
        """The alarms that were active at the end."""
        return [
            alarm for alarm in {event["name"]: event for event in self.events}.values() if alarm["active"]
        ]

    @property
    def speeds_rpm(self) -> list[float]:
        return [rpm for _, rpm in self.values("speed_rpm", "mean") if rpm]

    def values(self, series: str, statistic: str = "max") -> list[tuple[float, float]]:
        """A trend's known values, each after its time."""
        found: Any = self.trend["series"].get(series, {})
        pairs = zip(self.trend["time"], found.get(statistic, ()), strict=False)
        return [(at, value) for at, value in pairs if value is not None]
