"""The page's real server, with real history, alarms and captures, in front of a stand-in for the hub."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from rotorwatch.configs.channels import accelerometers
from rotorwatch.models.modelfile import dump_model
from rotorwatch.processing.signals import Stream, Window
from rotorwatch.service.daemon.protocol import PackedWindow
from rotorwatch.service.daemon.recent import Recent, RecentWindow
from rotorwatch.service.diagnosis import BenchDiagnoser
from rotorwatch.service.monitor import waterfall
from rotorwatch.service.monitor.keeper import Keeper
from rotorwatch.service.packing import pack_memory
from rotorwatch.service.page.backend import Backend
from rotorwatch.service.page.server import application

from .diagnoses import diagnosis, sensor

RATE_HZ = 8000.0
SAMPLES = 4000
TONE_ORDER = 3.3
NAMES = ("drive end", "fan end")


def tones(channels, first_sample, rpm):
    """Channel n holds a tone of n + 1 g at `TONE_ORDER`, in a little noise."""
    turns = (first_sample + np.arange(SAMPLES)) / RATE_HZ * rpm / 60
    noise = np.random.default_rng(0).normal(0, 0.01, (channels, SAMPLES))
    return (np.arange(1, channels + 1)[:, None] * np.sin(2 * np.pi * TONE_ORDER * turns) + noise).astype("f4")


class Hub:
    """Answers as `Control` does. `feed` gives it windows."""

    def __init__(self, settings):
        self.settings = settings
        self.more = {}
        """For each bench, keys to lay over its status."""
        self._thread = ThreadPoolExecutor(1)  # SQLite's connection belongs to one thread.
        self._keeper = self._thread.submit(Keeper, settings).result()
        self._steps = {bench.name: [] for bench in settings.benches}
        self._last, self._ended, self._models = {}, {}, {}

    def keeping(self, action):
        return self._thread.submit(action, self._keeper).result()

    def feed(self, bench, windows, label="healthy", *, ago_s=0, every_s=0.5, **changes):
        """Half-second windows, of which the last ends `ago_s` ago. Gives the alarms."""
        names = [each["name"] for each in changes.setdefault("sensors", [sensor(name) for name in NAMES])]
        stream = Stream(RATE_HZ, accelerometers(*names))
        rpm, steps, end = changes.get("speed_rpm", 1800.0), self._steps[bench], time.time() - ago_s

        def accept(keeper):
            alarms = []
            for left in reversed(range(windows)):
                sequence, turns = len(steps), round(rpm / 60 * SAMPLES / RATE_HZ)
                first, edges = sequence * SAMPLES, np.linspace(0, SAMPLES, turns + 1 if rpm else 0)
                window = Window(first, tones(len(names), first, rpm), RATE_HZ, turns, rpm, "tach", edges)
                place = {"bench": bench, "sequence": sequence, "first_sample": first, "samples": SAMPLES}
                when = {"rate_hz": RATE_HZ, "time": end - left * every_s, "speed_source": "tach"}
                message = diagnosis(label, **{"load": None} | place | when | changes)
                alarms += keeper.accept(message, window, b"", stream, {})
                if not left and (spectrum := waterfall.measure(window, stream, message)):
                    motor = keeper.bench(bench).motor_id
                    keeper.store.waterfall.add(message, motor, message["time"], spectrum)
                steps.append(RecentWindow(sequence, PackedWindow.pack(window), b""))
            self._last[bench] = Recent(stream, [], message)
            keeper.store.trends.close_buckets(0)
            while keeper.store.trends.waiting:
                keeper.commit()
            return alarms

        return self.keeping(accept)

    def play(self, bench, stream, windows, model=None):
        """Have the windows truly diagnosed. Gives the last diagnosis."""
        diagnoser, memory = BenchDiagnoser(self.settings.bench_named(bench), stream, model), {}
        for sequence, window in enumerate(windows):
            self._steps[bench].append(RecentWindow(sequence, PackedWindow.pack(window), pack_memory(memory)))
            message = diagnoser.diagnose(window, memory, sequence) | {"time": time.time()}
        self._models[bench] = model and dump_model(model)
        self._last[bench] = Recent(stream, [], message)
        return message

    def status(self):
        return self.keeping(lambda keeper: [self._status(keeper, name) for name in self._steps])

    def _status(self, keeper, name):
        last = self._last.get(name)
        counters = dict.fromkeys(("produced", "diagnosed", "dropped", "queued", "gaps"), 0)
        return counters | {
            "bench": name,
            "source": "simulator",
            "source_state": "running",
            "stale": last is None,
            "channels": last.stream.names if last else [],
            "model": "0123abcd",
            "serial": keeper.bench(name).serial,
            "last_motor": self._ended.get(name),
            "alarms": keeper.standing(name),
            "last_alarm_id": keeper.last_id,
            **self.more.get(name, {}),
        }

    def latest(self):
        return self.keeping(lambda _: [last.diagnosis for last in self._last.values()])

    def recent(self, bench, after=None):
        def packed(_):
            steps = self._steps[bench][-1 if after is None else after + 1 :]
            return msgspec.msgpack.encode(msgspec.structs.replace(self._last[bench], steps=steps))

        return self.keeping(packed) if bench in self._last else None

    def running(self, bench):
        return {"model": self._models.get(bench), "rules": None}

    def acknowledge(self, *arguments):
        return self.keeping(lambda keeper: keeper.acknowledge(*arguments, time.time()))

    def shelve(self, *arguments):
        return self.keeping(lambda keeper: keeper.shelve(*arguments, time.time()))

    def unshelve(self, *arguments):
        return self.keeping(lambda keeper: keeper.unshelve(*arguments, time.time()))

    def clear(self, *arguments):
        return self.keeping(lambda keeper: keeper.clear(*arguments, time.time()))

    def start_motor(self, bench, serial):
        ended, _ = self.keeping(lambda keeper: keeper.change_motor(bench, serial, time.time()))
        self._ended[bench] = ended
        return ended

    def end_motor(self, bench):
        return self.start_motor(bench, None)

    def accept_baseline(self, bench):
        self.more[bench]["baseline"]["state"] = "trained"

    def reset_baseline(self, bench):
        self.more[bench]["coverage"] = []

    def close(self):
        self._thread.submit(self._keeper.close).result()
        self._thread.shutdown()


@contextlib.contextmanager
def serving(settings):
    """Gives a `Hub`, whose `url` is that of its page."""
    [socket] = bind_sockets(0, "127.0.0.1")
    stop = threading.Event()

    async def serve(hub):
        server = HTTPServer(application(Backend(settings, hub)))
        server.add_sockets([socket])
        await asyncio.to_thread(stop.wait)
        server.stop()
        await server.close_all_connections()

    with contextlib.closing(Hub(settings)) as hub:
        hub.url = f"http://127.0.0.1:{socket.getsockname()[1]}"
        thread = threading.Thread(target=asyncio.run, args=(serve(hub),))
        thread.start()
        try:
            yield hub
        finally:
            stop.set()
            thread.join()
