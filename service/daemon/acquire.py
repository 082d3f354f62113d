"""The acquisition process: it reads one source, cuts its benches' windows and hands them to the hub."""

import contextlib
import time
from dataclasses import replace

import zmq

from ...acquisition.daq.sharing import naming
from ...acquisition.opening import open_shared
from ...acquisition.source import SharedSource, SourceLost
from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.recipes import Setup
from ...processing.signals import Block, Stream, Window
from ...processing.windower import Windower
from ..messages import SourceState
from ..sockets import connect
from .backoff import Backoff
from .controller import Controller
from .outbox import Outbox
from .plan import BenchPlan, Plan
from .protocol import Mark
from .pulse import Pulse

BLOCK_S = 0.25
"""The longest read. Each wakes the process, which costs more than its samples do."""
IDLE_S = 0.1
SHORTEST_BLOCK_S = 0.002


def main(plan: Plan, pulse: Pulse) -> None:
    address, capacity_bytes = plan.endpoints.local.work, plan.settings.daemon.queue_mb * 1e6
    with zmq.Context() as context, contextlib.ExitStack() as sockets:
        feeds = []
        for bench in plan.settings.benches:
            socket = sockets.enter_context(connect(context, zmq.DEALER, address, plan.key, backlog=32))
            outbox = Outbox(socket, bench.name, plan.token, capacity_bytes)
            feeds.append(_Feed(bench, plan.benches[bench.name], outbox))
        _Acquisition(feeds, plan.benches[feeds[0].bench.name].model_rate_hz, pulse).run()


class _Feed:
    """One bench's way from blocks to its outbox."""

    def __init__(self, bench: Bench, plan: BenchPlan, outbox: Outbox) -> None:
        self.bench, self.outbox = bench, outbox
        self._turns, self._live = plan.turns, bench.live
        self._trained = Setup.model_validate(plan.trained) if plan.trained else None
        self._last = Mark()

    def resume(self) -> None:
        """A source that can wait goes back to what is safely stored. A live one carries on from now."""
        position = self.outbox.position
        assert position is not None
        self._last = position.received if self._live else position.stored
        self.outbox.start_at(position.produced if self._live else self._last.sequence)

    @property
    def start_sample(self) -> int:
        last = self._last
        if self._live and last.end_sample:
            return last.end_sample + max(1, round((time.time() - last.time) * last.rate_hz))
        return last.first_sample  # The last window is cut again, so that the next starts where it did.

    def begin(self, stream: Stream) -> None:
        self._controller = Controller(self.bench, stream)
        self._stream, self._reopened = self._controller.stream, True
        self.windower = Windower.for_bench(self._stream, self.bench, self._turns, self._trained)
        self._unbroken_from, self._read_to = 0, -1
        self._origin: float | None = None

    def push(self, block: Block | None, now: float) -> None:
        """Take the next block, or None at the source's end."""
        if block is None or block.first_sample != self._read_to:
            self._send(self.windower.finish(), now)
            if block is None:
                return
            self._unbroken_from, self._origin = block.first_sample, block.origin
        self._read_to = block.end_sample
        while self.outbox.told:
            self._controller.hear(self.outbox.told.popleft())
        self._send(self.windower.push(self._controller.complete(block, time.monotonic())), now)
        self.outbox.exchange()
        # Only now, so that the hub never hears that a window is over before it has that window.
        filling_from = max(self._last.end_sample, self._unbroken_from)
        self.outbox.filling_s = (self._read_to - filling_from) / self._stream.rate_hz

    def _send(self, windows: list[Window], now: float) -> None:
        for window in windows:
            end = window.first_sample + window.samples
            if window.first_sample + window.samples // 2 < self._last.end_sample:
                continue
            after_gap = window.after_gap or (self._reopened and window.first_sample != self._last.end_sample)
            end_time = now - (self._read_to - end) / self._stream.rate_hz if self._live else now
            self.outbox.put(
                replace(window, after_gap=after_gap),
                self._stream,
                end_time,
                self._unbroken_from,
                live=self._live,
                recorded=None if self._origin is None else self._origin + end / window.rate_hz,
            )
            self._last, self._reopened = Mark(0, window.first_sample, end, end_time, window.rate_hz), False


class _Acquisition:
    def __init__(self, feeds: list[_Feed], model_rate_hz: float | None, pulse: Pulse) -> None:
        self._feeds = feeds
        self._model_rate_hz = model_rate_hz
        self._pulse = pulse

    def run(self) -> None:
        while any(feed.outbox.position is None for feed in self._feeds):
            if not self._pulse.beat():
                return
            self._idle()
        for feed in self._feeds:
            feed.resume()
        self._acquire_with_retries()
        while self._pulse.beat() or not all(feed.outbox.empty for feed in self._feeds):
            self._idle()

    def _acquire_with_retries(self) -> None:
        backoff = Backoff()
        benches = [feed.bench for feed in self._feeds]
        while self._pulse.beat(slow=True):
            if self._pulse.clear_chassis:
                self._idle()
                continue
            reading_since = float("inf")
            try:
                start = max(feed.start_sample for feed in self._feeds)
                with contextlib.closing(open_shared(benches, start, self._model_rate_hz)) as source:
                    reading_since = time.monotonic()
                    self._read(source)
                break
            except (SourceLost, UserError) as error:
                self._tell("lost", str(error), refused=isinstance(error, UserError))
                retry_at = time.monotonic() + backoff.after(time.monotonic() - reading_since)
                while self._pulse.beat() and time.monotonic() < retry_at:
                    self._idle()
        self._tell("ended")

    def _read(self, source: SharedSource) -> None:
        """Read to the source's end, or until told to stop."""
        feeds, rate_hz = self._feeds, source.streams[0].rate_hz
        for feed, stream in zip(feeds, source.streams, strict=True):
            with naming(feed.bench, len(feeds)):
                feed.begin(stream)
        shortest, longest = (max(1, int(seconds * rate_hz)) for seconds in (SHORTEST_BLOCK_S, BLOCK_S))
        self._tell("running")
        while self._pulse.beat():
            if self._pulse.clear_chassis:
                raise SourceLost("The inputs wait while the chassis starts the output line's watchdog")
            if any(feed.outbox.full and not feed.bench.live for feed in feeds):
                self._idle()
                continue
            # Reading just to a window's end spares it the wait for the rest of a block.
            wanted = min(feed.windower.samples_wanted for feed in feeds)
            blocks = source.read_each(min(max(wanted, shortest * len(feeds)), longest))
            now = time.time()
            for index, feed in enumerate(feeds):
                feed.push(blocks[index] if blocks else None, now)
            if blocks is None:
                return

    def _tell(self, state: SourceState, problem: str | None = None, *, refused: bool = False) -> None:
        for feed in self._feeds:
            feed.outbox.tell(state, problem, refused=refused)

    def _idle(self) -> None:
        for feed in self._feeds:
            feed.outbox.exchange(IDLE_S / len(self._feeds))
