"""The daemon's monitor: each bench's alarms and motor, with history and captures behind them."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgpack

from ...configs.bench import Settings
from ...configs.errors import UserError
from ...processing.signals import Stream, Window
from ..messages import Alarm, Diagnosis, MotorRecord
from .benchkeeper import BenchKeeper
from .capturefile import Heard
from .captures import CaptureRecorder
from .storagealarm import StorageAlarm
from .store import Store

MAX_BOOKMARKS = 64

log = logging.getLogger(__name__)


class Keeper:
    """Used from one thread. Each alarm that a method returns is numbered and already stored.

    A full, failing or damaged store raises no exception: `tick` turns it into the "storage" alarm.
    A history from a newer release is refused at the start, with `UserError`.
    """

    def __init__(self, settings: Settings, base_id: int = 0) -> None:
        self.store = Store(settings.storage, base_id)
        self._recorder = CaptureRecorder(settings)
        self._storage_alarm = StorageAlarm(self.store, self._recorder.writer)
        states = self.store.vitals.states
        self._benches = {bench.name: BenchKeeper(bench, states.get(bench.name)) for bench in settings.benches}
        self._changed: set[str] = set()
        self._stopped: set[str] = set()
        self._first_id = self.last_id
        self._spare_captures()
        for name in sorted(states.keys() - self._benches.keys()):
            if any(point["level"] for point in msgpack.unpackb(states[name])["board"]["points"].values()):
                log.warning(
                    "%s is no longer in the bench file. Its alarms are hidden until it is back.", name
                )

    @property
    def last_id(self) -> int:
        return self.store.vitals.last_id

    def bench(self, name: str) -> BenchKeeper:
        if name not in self._benches:
            raise UserError(f"There is no bench named {name!r}: use one of {', '.join(self._benches)}")
        return self._benches[name]

    def progress(self, bench: str) -> dict[str, Any] | None:
        """The caller's own counters. After a start, they are from where the alarm state stands too."""
        return self.bench(bench).progress

    def note_progress(self, bench: str, progress: Mapping[str, Any]) -> None:
        """Take counters for the next commit: any map that msgpack can hold."""
        self._benches[bench].progress = dict(progress)
        self._changed.add(bench)

    def memory(self, bench: str) -> bytes:
        """The part of the stream's memory that outlasts a restart, packed."""
        return self.store.kept.memory(bench)

    def note_memory(self, bench: str, memory: bytes) -> None:
        """Take the memory that a window left, before that window is accepted."""
        self.store.kept.note(bench, memory)

    def note_loaded(self, bench: str, file_name: str | None) -> None:
        if self._benches[bench].loaded != file_name:
            self._benches[bench].loaded = file_name
            self._changed.add(bench)
            self._commit([], pressing=True)

    def accept(
        self,
        diagnosis: Diagnosis,
        window: Window,
        memory_before: bytes,
        stream: Stream,
        progress: Mapping[str, Any],
        weighed: Callable[[], None] = lambda: None,
        *,
        learn: bool = True,
    ) -> list[Alarm]:
        """Take one diagnosed window, and the counters that include it.

        `weighed` is called once the alarms have followed the window, for what must not wait for the disk.
        `learn` is what the window was diagnosed with.
        """
        name = diagnosis["bench"]
        bench, now = self._benches[name], diagnosis["time"] if "time" in diagnosis else time.time()
        self.note_progress(name, progress)
        if (diagnosis["state"] == "stopped") != (name in self._stopped):
            self._stopped ^= {name}
            self.store.kept.hurry([name])  # A new hub must not take a motor at rest for a quiet one.
        self.store.trends.add(diagnosis, now)
        self._recorder.hear(
            name, Heard(window, memory_before, diagnosis["sequence"], learn), stream, diagnosis["model"]
        )
        changes = bench.push(diagnosis)
        weighed()
        alarms = self._record(changes, now)
        if self.store.trends.full and not self.store.failing:
            self.commit()
        return alarms

    def change_motor(
        self, name: str, serial: str | None, now: float
    ) -> tuple[MotorRecord | None, list[Alarm]]:
        """End any motor that is on the bench, and start `serial`, if given. Alarms and memory start afresh.

        Gives the record of the one that ended, and the changes that ended the alarms.
        """
        bench, notes = self._benches[name], self.store.vitals.notes
        closed = self._number(bench.close_alarms("the motor was changed"), now)
        last_id = closed[-1]["id"] if closed else self.last_id
        if ended := bench.end_motor(now, last_id):
            self.store.add_motor(ended)
        self.store.kept.retire(name, ended["id"] if ended else None)
        self._recorder.forget(name)
        if serial is not None:
            notes.last_motor += 1
            bench.start_motor(notes.last_motor, serial, now, last_id)
        self._changed.add(name)
        self._commit(closed, pressing=True)
        return ended, closed

    def commit(self) -> None:
        """Store the diagnoses, counters and alarm state since the last commit, in one transaction."""
        self._commit([])

    def acknowledge(self, bench: str, name: str, now: float) -> list[Alarm]:
        self._note_seen(bench, name)
        return self._record(self.bench(bench).board.acknowledge(name, now), now)

    def clear(self, bench: str, name: str, now: float) -> list[Alarm]:
        self._note_seen(bench, name)
        return self._record(self.bench(bench).board.clear(name, now), now)

    def shelve(self, bench: str, name: str, seconds: float, now: float) -> list[Alarm]:
        changes = self.bench(bench).board.shelve(name, seconds, now)
        self.bench(bench).release(name)
        return self._record(changes, now)

    def unshelve(self, bench: str, name: str, now: float) -> list[Alarm]:
        return self._record(self.bench(bench).board.unshelve(name, now), now)

    def report(self, bench: str, name: str, active: bool, detail: str, now: float) -> list[Alarm]:
        return self._record(self.bench(bench).board.report(name, active, detail, now), now)

    def tick(self, now: float) -> list[Alarm]:
        """End shelves that have run out, and raise or clear "storage" on every bench."""
        self._recorder.tick()
        boards = [bench.board for bench in self._benches.values()]
        alarms = [alarm for board in boards for alarm in board.tick(now)]
        return self._record(alarms + self._storage_alarm.report(boards, now), now)

    def recent(self, bench: str) -> list[Heard]:
        return self._recorder.recent(bench)

    def standing(self, bench: str) -> list[Alarm]:
        return self.bench(bench).board.standing()

    def events(self, after_id: int, limit: int) -> list[Alarm]:
        """The changes after an id, oldest first."""
        return self.store.events(after_id, max(limit, 0))

    def bookmark(self, name: str, alarm_id: int) -> int:
        """Move a client's bookmark forward to `alarm_id`, and give it. A new one is at the hub's start."""
        bookmarks = self.store.vitals.notes.bookmarks
        bookmarks[name] = max(
            bookmarks.pop(name, self._first_id), alarm_id if alarm_id <= self.last_id else 0
        )
        if len(bookmarks) > MAX_BOOKMARKS:
            del bookmarks[next(iter(bookmarks))]
        return bookmarks[name]

    def close(self) -> None:
        self._commit([], pressing=True)
        self.store.close()
        self._recorder.close()

    def _note_seen(self, bench: str, name: str) -> None:
        self.bench(bench).release(name)
        self._storage_alarm.note_seen(self.bench(bench).board, name)

    def _number(self, alarms: list[Alarm], now: float) -> list[Alarm]:
        for number, alarm in enumerate(alarms, self.last_id + 1):
            alarm["id"], alarm["time"], alarm["serial"] = number, now, self._benches[alarm["bench"]].serial
        return alarms

    def _record(self, alarms: list[Alarm], now: float) -> list[Alarm]:
        """Number the changes, start their captures, and store them."""
        if not alarms:
            return alarms
        for alarm in self._number(alarms, now):
            worse = alarm["change"] in ("raised", "escalated")
            if worse and alarm["state"] != "shelved" and alarm["kind"] not in ("storage", "output"):
                alarm["capture"] = self._recorder.capture(alarm)
            self._benches[alarm["bench"]].stamp(alarm)
            self._changed.add(alarm["bench"])
        self._commit(alarms)
        self._spare_captures()
        return alarms

    def _commit(self, alarms: list[Alarm], *, pressing: bool = False) -> None:
        states = {name: self._benches[name].pack() for name in self._changed}
        self._changed.clear()
        self.store.commit(states, alarms, pressing=pressing)

    def _spare_captures(self) -> None:
        names = (alarm["capture"] for bench in self._benches.values() for alarm in bench.board.standing())
        self._recorder.writer.spared = frozenset(name for name in names if name)
