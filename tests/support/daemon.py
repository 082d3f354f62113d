"""A real daemon in its own processes, for tests and benchmarks."""

import contextlib
import re
import subprocess
import time

import psutil

from rotorwatch.service.client import Control, DaemonSilent, Subscriber
from rotorwatch.service.daemon.claims import free_ports

from .commands import ROTORWATCH


def wait_for(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(DaemonSilent):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {what}")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Daemon:
    """`rotorwatch run` on free ports. `bench` is the bench file's text; the others go in their tables."""

    def __init__(self, folder, bench, *, daemon="", storage="", data=None, page="enabled = false", key=None):
        self.port = free_ports(4)
        self.endpoint = f"tcp://127.0.0.1:{self.port}"
        self.page_url = f"http://127.0.0.1:{self.port + 3}"
        self.file, self._log = folder / "bench.toml", folder / "log.txt"
        self.data = data or folder / "rotorwatch-data"
        self.file.write_text(
            f'{bench}\n[daemon]\nendpoint = "{self.endpoint}"\n{daemon}\n[storage]\n{storage}\n'
            f"folder = '{self.data}'\n"
            f"[page]\nport = {self.port + 3}\n{page}\n",
            encoding="utf-8",
        )
        self.control = Control(self.endpoint, key=key)
        self.subscriber = Subscriber(self.endpoint, key=key, after_alarm_id=0)
        self.messages = []
        self.process = None
        self.popen = {}

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen([ROTORWATCH, "run", self.file], **{"stderr": log, **self.popen})
        return self

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.subscriber.close()

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def processes(self):
        """The supervisor and all that it started."""
        if self.process.poll() is not None:
            return []
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def children(self):
        """The supervised processes that are running, by name."""
        mine = {process.pid: process for process in self.processes()}
        latest = dict(re.findall(r"Started (.+) as process (\d+)", self.log))
        return {name: mine[int(pid)] for name, pid in latest.items() if int(pid) in mine}

    def named_processes(self):
        """On Windows the command runs under launchers, so the supervisor is found from its children."""
        children = self.children()
        for child in children.values():
            with contextlib.suppress(psutil.NoSuchProcess):
                return {"supervisor": child.parent(), **children}
        return {}

    def listen(self, seconds=0.0):
        """Add to `messages` what arrives in that time."""
        deadline = time.monotonic() + seconds
        with contextlib.suppress(DaemonSilent):
            while message := self.subscriber.receive(deadline - time.monotonic()):
                self.messages.append(message)

    def heard(self, kind):
        return [message for message in self.messages if message["type"] == kind]

    def wait_for(self, condition, seconds=90):
        """Listen until `condition()` holds."""
        try:
            return wait_for(lambda: self.listen() or condition(), seconds)
        except TimeoutError as error:
            raise TimeoutError(
                f"{error}; last status {self.heard('status')[-1:]}; log:\n{self.log}"
            ) from None

    def wait_for_diagnoses(self, more=1):
        wanted = len(self.heard("diagnosis")) + more
        self.wait_for(lambda: len(self.heard("diagnosis")) >= wanted)

    def wait_for_exit(self, seconds=90):
        self.wait_for(lambda: self.process.poll() is not None, seconds)
        self.listen(0.1)
        return self.process.returncode
