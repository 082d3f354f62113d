"""The process that `run` starts: it keeps the others running, and stops them in order."""

import logging
import os
import time
from collections.abc import Callable, Collection, Sequence

from ...acquisition.daq.sharing import ChassisMap, line_groups, task_groups
from ...configs.bench import Bench, Settings
from ...configs.errors import UserError
from ..interrupts import stop_requests
from .child import Child
from .claims import FolderLock, claim
from .plan import Plan

TICK_S = 0.1
EXIT_S = 5.0
"""How long the hub gets to store and publish its last state."""

log = logging.getLogger(__name__)


def serve(settings: Settings, idle: Callable[[float], object] = time.sleep) -> None:
    """Run the daemon until its sources end or it is told to stop. `idle(seconds)` fills the waits."""
    plan = Plan.make(settings)
    with claim(settings) as lock, stop_requests() as requests:
        log.info("Publishing on %s; data in %s", plan.endpoints.publish, settings.storage.folder)
        supervisor = _Supervisor(plan, lock, idle)
        try:
            supervisor.run_until(lambda: bool(requests))
        finally:
            supervisor.shut_down(hurry=lambda: len(requests) > 1)
        if supervisor.refusal:
            raise UserError(supervisor.refusal)


class _Supervisor:
    def __init__(self, plan: Plan, lock: FolderLock, idle: Callable[[float], object]) -> None:
        settings = plan.settings
        hang_s = settings.daemon.hang_s
        workers = settings.daemon.workers
        if workers is None:  # A bench has one window in work at a time, so more would be idle.
            workers = min(os.cpu_count() or 1, len(settings.benches))
        self._lock, self._idle = lock, idle
        self._drain_s = settings.daemon.drain_s
        self._hub = Child("hub", ".hub", plan, hang_s)

        def serving(benches: Sequence[Bench], role: str, module: str) -> Child:
            names = [bench.name for bench in benches]
            return Child(f"{role} {' + '.join(names)}", module, plan.without_models(*names), hang_s)

        chassis = ChassisMap()
        lines = line_groups(settings.benches, chassis)
        outputs = {place: serving(group, "output", ".output") for place, group in lines.items()}
        for output in outputs.values():
            output.pulse.clear_chassis = True
        self._sources: dict[Child, list[Child]] = {}
        """Each with the output processes on its chassis."""
        for group in task_groups(settings.benches, chassis):
            places = {place for bench in group for place in chassis.input_chassis(bench)} if outputs else ()
            beside = [output for place, output in outputs.items() if place in places]
            self._sources[serving(group, "acquisition", ".acquire")] = beside
        light = plan.without_models(*plan.benches)
        others = [Child(f"worker {number + 1}", ".worker", light, hang_s) for number in range(workers)]
        if settings.page.enabled:
            others.append(Child("page", ".web", light, hang_s))
        if settings.mqtt.broker and settings.mqtt.enabled:
            others.append(Child("mqtt", ".mqtt", light, hang_s))
        self._children = [self._hub, *outputs.values(), *others, *self._sources]
        self._ticked = time.monotonic()
        self.refusal: str | None = None

    def run_until(self, stop: Callable[[], bool]) -> None:
        hub = self._hub
        # Once the hub has run, a refusal (such as a port that is briefly taken) is worth a retry.
        while not (stop() or hub.pulse.shutting_down or (hub.starts == 1 and hub.pulse.refusal)):
            self._tick()
            self._lock.renew()
            self._idle(TICK_S)
        self.refusal = hub.pulse.refusal

    def shut_down(self, hurry: Callable[[], bool]) -> None:
        """Stop acquiring, let the queues drain, then stop the rest."""
        log.info("Shutting down")
        for child in self._children:
            child.pulse.shut_down()
        try:
            if self._hub.running or not self.refusal:
                self._stop(self._sources, self._drain_s, hurry)
            for source in self._sources:
                source.pulse.stop()
                source.kill()
            self._stop(self._children, EXIT_S, hurry)
        finally:
            for child in self._children:
                child.kill()

    def _stop(self, children: Collection[Child], seconds: float, hurry: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        for child in children:
            child.pulse.stop()
        while any(child.running for child in children) and time.monotonic() < deadline and not hurry():
            self._tick()
            time.sleep(TICK_S / 4)

    def _tick(self) -> None:
        # A long step means that this process or the whole machine slept, which is no child's fault.
        now = time.monotonic()
        elapsed_s, self._ticked = min(now - self._ticked, 5 * TICK_S), now
        for child in self._children:
            child.watch(elapsed_s)
        for source, outputs in self._sources.items():
            source.pulse.clear_chassis = any(one.running and one.pulse.clear_chassis for one in outputs)
