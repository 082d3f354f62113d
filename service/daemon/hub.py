"""The hub process: it queues windows for workers, keeps their results and alarms, and publishes them."""

import contextlib
import logging
import time
from collections.abc import Sequence
from typing import TypeVar, cast

import msgpack
import msgspec
import zmq

from ...acquisition.readers.npz import write_recording
from ...configs.errors import UserError
from ...configs.text import printable
from ..liveview import alarm_text
from ..messages import Alarm, Diagnosis, Message, Status, topic
from ..monitor.keeper import Keeper
from . import protocol
from .changeover import Changeover
from .control import answer_request
from .dispatch import Dispatcher
from .interlock import Interlock
from .lane import Lane
from .ledger import Ledger, LedgerState
from .listeners import Listeners, listen, send_to
from .loaded import file_stem, model_in_force, restore_model
from .plan import Plan
from .protocol import MALFORMED, Cut, Done, Failed, Heartbeat, Hello, LineReport, Ready, Spectrum, encode
from .pulse import Pulse
from .trials import ModelChanges

TICK_S = 0.25
TICKS_A_COMMIT = 2
TICKS_A_STATUS = 4
SET_ASIDE_SAVE_S = 60.0
_ID_EPOCH, _IDS_A_SECOND = 1_735_689_600, 100  # From 2025, so that spreadsheets show an id in full.

MessageT = TypeVar("MessageT", bound=Message)

log = logging.getLogger(__name__)


def main(plan: Plan, pulse: Pulse) -> None:
    # The ports come first: while an old hub has them, it may still be writing the history.
    with (
        listen(plan.endpoints, plan.settings.daemon.keys) as listeners,
        contextlib.closing(Keeper(plan.settings, _base_id())) as keeper,
    ):
        if pulse.stored and not keeper.store.vitals.revision:
            keeper.store.note_loss(
                f"{plan.settings.storage.folder} was deleted: history and alarms are lost."
            )
        Hub(plan, pulse, listeners, keeper).run()


def _base_id() -> int:
    """Where a new data folder starts to number its alarms: past all that a client had from an earlier one."""
    return max(int(time.time()) - _ID_EPOCH, 0) * _IDS_A_SECOND


class Hub:
    def __init__(self, plan: Plan, pulse: Pulse, listeners: Listeners, keeper: Keeper) -> None:
        self.pulse = pulse
        self.keeper = keeper
        self.settings = plan.settings
        self.rejected = 0
        self.lanes: dict[str, Lane] = {}
        self._plan = plan
        self._listeners = listeners
        self._decode = msgspec.msgpack.Decoder(protocol.ToHub).decode
        self._next_save = 0.0
        self._awaited: dict[str, tuple[int, Diagnosis, int]] = {}
        """For each bench, the job whose spectrum is to come, its diagnosis and its motor."""
        self._problems: dict[str, str | None] = {}
        daemon = plan.settings.daemon
        for bench in plan.settings.benches:
            stored = keeper.progress(bench.name) or {}
            progress = (
                msgspec.convert(stored, LedgerState)
                if stored.get("run") == plan.run
                else LedgerState(plan.run)
            )
            own = plan.benches[bench.name]
            model = model_in_force(keeper, self.settings.storage.folder, bench.name, own)
            self.lanes[bench.name] = Lane(bench, own, Ledger(progress, daemon.queue_mb * 1e6), model)
            self.lanes[bench.name].memory = keeper.memory(bench.name)
            self.lanes[bench.name].learns = not keeper.bench(bench.name).board.of_motor()
        self._dispatcher = Dispatcher(
            self.lanes.values(), daemon.hang_s, self.send, self._on_diagnosis, self._on_set_aside
        )
        self.trials = ModelChanges(keeper, self.settings.storage.folder, self.publish)
        self.changeover = Changeover(self, self._dispatcher)
        self._interlocks = {
            name: Interlock(lane, lane.bench.output, self.send)
            for name, lane in self.lanes.items()
            if lane.bench.output
        }

    @property
    def workers(self) -> int:
        return self._dispatcher.workers

    def run(self) -> None:
        work, control = self._listeners.work, self._listeners.control
        poller = zmq.Poller()
        for socket in (work, control, self._listeners.gate):
            poller.register(socket, zmq.POLLIN)
        ticks, due = 0, time.monotonic()
        while self.pulse.beat():
            for socket, _ in poller.poll(max(int((due - time.monotonic()) * 1000) + 1, 0)):
                if socket is work:
                    self._receive()
                elif socket is control:
                    answer_request(self, control)
                else:
                    self._listeners.admit()
            self._update_lines()
            self.changeover.work()
            self._dispatcher.dispatch()
            if time.monotonic() >= due:
                self._tick(ticks)
                ticks, due = ticks + 1, max(due + TICK_S, time.monotonic() + TICK_S / 2)
        for lane in self.lanes.values():
            lane.ledger.abandon()
        self._commit()
        self.publish([status | {"source_state": "ended"} for status in self.statuses()])

    def publish(self, messages: Sequence[MessageT]) -> Sequence[MessageT]:
        for message in messages:
            self._listeners.publish.send_multipart(
                (topic(message["type"], message["bench"]), msgpack.packb(message))
            )
            if message["type"] == "alarm":
                log.info("%s: alarm %s", message["bench"], printable(alarm_text(cast(Alarm, message))))
        return messages

    def statuses(self) -> list[Status]:
        return [self.status(lane) for lane in self.lanes.values()]

    def status(self, lane: Lane) -> Status:
        kept = self.keeper.bench(lane.bench.name)
        status = lane.status(
            kept, last_alarm_id=self.keeper.last_id, rejected=self.rejected, workers=self.workers
        )
        if interlock := self._interlocks.get(lane.bench.name):
            status["output"] = interlock.status()
        return status

    def note_progress(self, lane: Lane) -> None:
        self.keeper.note_progress(lane.bench.name, msgspec.to_builtins(lane.ledger.progress))

    def send(self, peer: bytes, message: object) -> bool:
        return send_to(self._listeners.work, peer, encode(message))

    def _receive(self) -> None:
        identity, *frames = self._listeners.work.recv_multipart(copy=False)
        peer, fits = identity.bytes, len(frames) == 1 and len(frames[0]) <= protocol.MAX_MESSAGE_BYTES
        try:
            message = self._decode(frames[0].buffer) if fits else None
        except MALFORMED:
            message = None
        if isinstance(message, Done | Failed):
            self._dispatcher.take(peer, message)
        elif isinstance(message, Spectrum):
            self._on_spectrum(message)
        elif isinstance(message, Ready):
            if message.release == protocol.RELEASE:
                self._dispatcher.greet(peer)
            else:
                self.send(peer, protocol.OtherRelease(protocol.RELEASE))
        elif isinstance(message, Hello | Cut | Heartbeat) and message.token == self._plan.token:
            lane = self.lanes[message.bench]
            lane.acquisition = peer
            if isinstance(message, Heartbeat):
                lane.hear(message)
            if answer := lane.ledger.hear(message):
                self.send(peer, answer)
        elif isinstance(message, LineReport) and message.token == self._plan.token:
            self._interlocks[message.bench].hear(peer, message)
        else:
            self.rejected += 1

    def _on_diagnosis(self, lane: Lane, cut: Cut, done: Done) -> None:
        diagnosis, window, memory = done.diagnosis, lane.window_of(cut).unpack(), lane.memory
        diagnosis["bench"], diagnosis["run"], diagnosis["time"] = lane.bench.name, self._plan.run, cut.time
        diagnosis["serial"] = self.keeper.bench(lane.bench.name).serial
        lane.note_diagnosis(cut, diagnosis, done.memory)
        self.keeper.note_memory(lane.bench.name, done.memory)
        lane.sampler.hear(diagnosis, measured=done.spectrum_follows)
        if done.spectrum_follows:
            self._awaited[lane.bench.name] = done.job, diagnosis, self.keeper.bench(lane.bench.name).motor_id
        progress = msgspec.to_builtins(lane.ledger.progress)
        alarms = self.keeper.accept(
            diagnosis,
            window,
            memory,
            cut.stream,
            progress,
            self._update_lines,
            learn=lane.learns,
        )
        lane.learns = not self.keeper.bench(lane.bench.name).board.of_motor()
        if interlock := self._interlocks.get(lane.bench.name):
            interlock.see(diagnosis)
        self.publish([diagnosis])
        self.publish(alarms)

    def _on_spectrum(self, spectrum: Spectrum) -> None:
        if (awaited := self._awaited.get(spectrum.bench)) and awaited[0] == spectrum.job:
            _, diagnosis, motor = self._awaited.pop(spectrum.bench)
            self.keeper.store.waterfall.add(diagnosis, motor, diagnosis["time"], spectrum.data)

    def _update_lines(self) -> None:
        for name, interlock in self._interlocks.items():
            interlock.update(self.keeper.bench(name).tripped())

    def _on_set_aside(self, lane: Lane, cut: Cut, reason: str) -> None:
        lane.set_aside()
        if time.monotonic() < self._next_save:
            return
        self._next_save = time.monotonic() + SET_ASIDE_SAVE_S
        path = self.settings.storage.folder / f"set-aside-{file_stem(lane.bench.name)}.npz"
        log.error("%s: window %d is set aside in %s: %s", lane.bench.name, cut.sequence, path, reason)
        with contextlib.suppress(OSError, UserError):  # A full disk has its own alarm.
            write_recording(path, cut.window.unpack().signal, cut.stream, speed_rpm=cut.window.speed_rpm)

    def _tick(self, count: int) -> None:
        self._dispatcher.check_workers()
        if count % TICKS_A_COMMIT == 0:
            self._watch_for_silence()
            self._commit()
        if count % TICKS_A_STATUS == 0:
            self.publish(self.statuses())
            for name, lane in self.lanes.items():
                restore_model(self.keeper, self.settings.storage.folder, name, lane.plan, lane.model)
        if all(lane.finished for lane in self.lanes.values()):
            several = len(self.lanes) > 1
            stopped = {name: lane.problem for name, lane in self.lanes.items() if lane.hopeless}
            self.pulse.refuse("\n".join(f"{name}: " * several + f"{why}" for name, why in stopped.items()))
            self.pulse.shut_down()
        else:
            self._log_problems()

    def _log_problems(self) -> None:
        for name, lane in self.lanes.items():
            # A source that is retried may open and fail again: only a diagnosis shows that it is back.
            if lane.problem != self._problems.get(name) and (lane.problem or not lane.stale):
                self._problems[name] = lane.problem
                log.warning("%s: %s", name, lane.problem or "the source is back")

    def _watch_for_silence(self) -> None:
        now = time.time()
        for name, lane in self.lanes.items():
            if lane.overdue_s > self.settings.daemon.no_data_s and lane.source_state != "ended":
                cause = lane.problem or ("no diagnosis arrives" if self.workers else "no worker is connected")
                self.publish(self.keeper.report(name, "no_data", True, cause, now))
            elif not lane.stale:
                self.publish(self.keeper.report(name, "no_data", False, "diagnoses arrive", now))
        for name, interlock in self._interlocks.items():
            if interlock.known:
                problem = interlock.problem
                self.publish(self.keeper.report(name, "output", bool(problem), problem or "", now))
        self.publish(self.keeper.tick(now))

    def _commit(self) -> None:
        for lane in self.lanes.values():
            self.note_progress(lane)
        self.keeper.commit()
        if not self.keeper.store.failing:
            self.pulse.note_stored()
        for lane in self.lanes.values():
            lane.ledger.note_stored()
