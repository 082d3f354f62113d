"""Reading a stretch of a source, and summing up what its signal says of the measuring chain."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from statistics import median_low

from ...acquisition.source import Source
from ...configs.bench import Bench
from ...configs.recipes import Setup
from ...models.compatibility import window_turns
from ...processing.condition import Condition, SensorReading, assess
from ...processing.signals import Block, Memory, SpeedSource, Stream, Window
from ...processing.windower import Windower
from ..terminal import progress
from .hints import speed_mismatch

READ_S = 0.1
RECENT_WINDOWS = 200
_LEVELS = ("rms_g", "peak_g", "kurtosis", "velocity_mm_s", "zone", "quantity", "unit", "value")
_REMEDIES = {
    "flat": "check its cable and its excitation",
    "open": "connect it, or mend its cable",
    "short": "mend its cable",
    "overload": "raise its range_g or range_v, or use a less sensitive sensor",
    "clipped": "raise its range_g or range_v, or use a less sensitive sensor",
    "noise": "it holds bare noise, not vibration. Check that it is mounted, and the right channel",
    "hum": "it holds mains hum, not vibration. Start the machine, or check its cable and grounding",
    "pulse_train": "it holds pulses, not vibration. Name it as the tach",
    "fell_quiet": "its level fell with no run-down. Check that it is still mounted",
    "dead": "it reads no current while another phase does. Close the clamp, and check its battery and cable",
    "reversed": "turn the clamp round",
    "swapped": "the phases are out of order. Swap two of them, unless the motor is meant to turn backward",
    "unequal_gain": "it disagrees with the other two phases. Check the clamp's range and scale",
    "no_current": "the motor turns, but no supply shows. Check the clamps, and that turns is 6 or more",
    "settling": "raise source.settle_s, and look for a loose contact",
}


def read_stretch(source: Source, samples: int, stop: Callable[[], bool]) -> Iterator[Block]:
    """So many settled samples, under a progress bar. Fewer if the source ends or `stop` says so."""
    step, done = round(READ_S * source.stream.rate_hz), 0
    with progress() as bars:
        bar = bars.add_task("Reading", total=samples)
        while done < samples and not stop() and (block := source.read(min(step, samples - done))):
            if "settling" in block.flags:
                bars.update(bar, description="Sensors settling")
                continue
            done += block.samples
            bars.update(bar, completed=done, description="Reading")
            yield block


class StreamCheck:
    """Windows a stream as the daemon would, and tallies each window's condition."""

    def __init__(self, bench: Bench, stream: Stream, trained: Setup | None = None) -> None:
        self._bench, self._stream = bench, stream
        self._windower = Windower.for_bench(stream, bench, window_turns(bench, trained), trained)
        self._memory: Memory = {}
        self._statuses: list[Counter[str]] = [Counter() for _ in stream.channels]
        self._qualities: Counter[str] = Counter()
        self._recent: deque[tuple[float, Condition]] = deque(maxlen=RECENT_WINDOWS)
        self._end: int | None = None
        self.samples = self.gaps = 0
        self.speed_source: SpeedSource | None = None

    def push(self, block: Block) -> None:
        self.gaps += self._end not in (None, block.first_sample)
        self.samples += block.samples
        self._end = block.end_sample
        self._tally(self._windower.push(block))

    def finish(self) -> None:
        self._tally(self._windower.finish())

    @property
    def windows(self) -> int:
        return self._qualities.total()

    @property
    def state(self) -> str | None:
        return self._recent[-1][1].state if self._recent else None

    @property
    def speed_rpm(self) -> float | None:
        """The median over the recent windows in which the shaft turned."""
        speeds = [speed for speed, _ in self._recent if speed]
        return median_low(speeds) if speeds else None

    def sensors(self) -> list[SensorReading]:
        """Each sensor's commonest trouble, if it had any, and its median levels over the recent windows."""
        summaries = []
        for index, name in enumerate(self._stream.names if self._recent else ()):
            readings = [condition.sensors[index] for _, condition in self._recent]
            levels = {key: [getattr(reading, key) for reading in readings] for key in _LEVELS}
            known = {key: [value for value in values if value is not None] for key, values in levels.items()}
            medians = {key: median_low(values) for key, values in known.items() if values}
            troubles = [status for status, _ in self._statuses[index].most_common() if status != "ok"]
            summaries.append(SensorReading(name, troubles[0] if troubles else "ok", **medians))
        return summaries

    def problems(self) -> list[str]:
        """What is wrong with the signal, each with its remedy."""
        if not self.windows:
            return ["The signal is shorter than one window: read more seconds, or use fewer turns"]
        found = [
            f"Sensor {sensor.name} is {sensor.status} in {counts[sensor.status]} of {self.windows} windows: "
            + _REMEDIES.get(sensor.status, "check its cable and its mounting")
            for sensor, counts in zip(self.sensors(), self._statuses, strict=True)
            if sensor.status != "ok"
        ]
        if lost := self._qualities["tach_lost"]:
            found.append(
                f"The tach is silent in {lost} of {self.windows} windows while the machine vibrates: "
                "check its cable, its supply and its target"
            )
        if self._qualities["speed_lost"] and self.speed_rpm is None:  # Tracking may take a while to lock.
            found.append(
                "The machine vibrates, but no speed is known: "
                "check the speed channel and its scale, or the range in rpm"
            )
        if self.state == "steady" and (mismatch := speed_mismatch(self._bench.rpm, self.speed_rpm)):
            found.append(mismatch)
        return found

    def notes(self) -> list[str]:
        """What is no fault, but limits what the signal shows."""
        if not (stopped := self._qualities["stopped"]):
            return []
        return [f"The machine is stopped in {stopped} of {self.windows} windows, which are not diagnosed"]

    def _tally(self, windows: list[Window]) -> None:
        for window in windows:
            condition = assess(window, self._memory, self._stream, self._bench.limits)
            self.speed_source = window.speed_source
            self._recent.append((window.speed_rpm, condition))
            self._qualities[condition.quality] += 1
            for counts, sensor in zip(self._statuses, condition.sensors, strict=True):
                counts[sensor.status] += 1
