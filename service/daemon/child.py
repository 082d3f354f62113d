"""One supervised process, from both sides: its start-up, and the watch that is kept on it."""

import ctypes
import importlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from multiprocessing.process import BaseProcess

from ...configs.errors import UserError
from ..interrupts import CONSOLE_STOPS, hold_stop_requests
from .backoff import Backoff
from .logs import log_with_times
from .plan import Plan
from .pulse import Pulse

SLOW_FACTOR = 6
"""How many times longer than `hang_s` a process may take to start, open a device or load a model."""
LONGEST_START_FACTOR = 8 * SLOW_FACTOR
"""A start that was killed gets twice as long the next time, up to this: the machine may just be slow."""
LOOK_S = 0.25

log = logging.getLogger(__name__)


class Child:
    """Runs `main(plan, pulse)` of a module in this package, and starts it again if it dies or hangs."""

    def __init__(self, name: str, module: str, plan: Plan, hang_s: float) -> None:
        self.name = name
        self.pulse = Pulse()
        self.starts = 0
        self._module = module
        self._plan = plan.share()
        self._hang_s = hang_s
        self._backoff = Backoff()
        self._process: BaseProcess | None = None
        self._wait_s = self._alive_s = self._silent_s = 0.0
        self._beats = self._beats_at_start = 0
        self._start_factor = SLOW_FACTOR

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def watch(self, elapsed_s: float) -> None:
        """Start, restart or kill the process as needed, `elapsed_s` after the last call."""
        if self._process is None:
            self._wait_s -= elapsed_s
            if self._wait_s <= 0 and not self.pulse.stopping:
                self._start()
        elif not self._process.is_alive():
            self._wait_s = self._backoff.after(self._alive_s)
            if not self.pulse.stopping:
                cause = self.pulse.refusal or f"status {self._process.exitcode}"
                log.warning("%s ended (%s), and starts again in %.1f s", self.name, cause, self._wait_s)
            self._process.close()
            self._process = None
        elif self.pulse.beats != self._beats:
            self._beats, self._silent_s = self.pulse.beats, 0.0
            self._alive_s += elapsed_s
        else:
            self._silent_s += elapsed_s
            self._alive_s += elapsed_s
            starting = self._beats == self._beats_at_start
            factor = self._start_factor if starting else SLOW_FACTOR if self.pulse.slow else 1
            if self._silent_s > self._hang_s * factor:
                if starting:
                    self._start_factor = min(2 * factor, LONGEST_START_FACTOR)
                log.warning("%s has hung for %.0f s, and is killed", self.name, self._silent_s)
                self._alive_s -= self._silent_s
                self._silent_s = 0.0
                self._process.kill()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join(5)

    def _start(self) -> None:
        self.pulse.beat(slow=True)
        self._beats_at_start = self.pulse.beats
        self.pulse.refuse("")
        self._alive_s = self._silent_s = 0.0
        level = logging.getLogger("rotorwatch").level
        process = multiprocessing.get_context("spawn").Process(
            target=_run, args=(self._module, self._plan, self.pulse, level), name=self.name, daemon=True
        )
        try:
            hold_stop_requests(True)  # A Ctrl-C during its imports would end it with a traceback.
            process.start()
        except OSError as error:
            self._wait_s = self._backoff.after(0)
            log.error("%s cannot start: %s", self.name, error)
            return
        finally:
            hold_stop_requests(False)
        self._process = process
        self.starts += 1
        log.info("Started %s as process %s", self.name, process.pid)


def _run(module: str, plan: "ctypes.Array[ctypes.c_ubyte]", pulse: Pulse, log_level: int) -> None:
    # Ctrl-C reaches the whole console, and SIGTERM often the whole group, but the supervisor must stop its
    # children in order.
    for stop in CONSOLE_STOPS:
        signal.signal(stop, signal.SIG_IGN)
    terminated: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: terminated.append(number))
    hold_stop_requests(False)
    threading.Thread(target=_end_when_due, args=(pulse, terminated), daemon=True).start()
    log_with_times()
    logging.getLogger("rotorwatch").setLevel(log_level)
    try:
        importlib.import_module(module, __package__).main(Plan.from_shared(plan), pulse)
    except UserError as error:
        pulse.refuse(str(error))
        sys.exit(2)


def _end_when_due(pulse: Pulse, terminated: list[int]) -> None:
    """End this process if its supervisor has gone, or on a SIGTERM that the supervisor did not get too."""
    supervisor = multiprocessing.parent_process()
    while supervisor and supervisor.is_alive():
        told = bool(terminated)
        supervisor.join(LOOK_S)
        if told and not pulse.shutting_down:
            os._exit(1)
    pulse.stop()
    time.sleep(1)
    os._exit(1)
