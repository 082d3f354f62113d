"""Random kills, freezes, DAQ errors, lost sensors, full disks and damaged files, against a real daemon.

One bench reads the DAQ stand-in, and may drop windows. The other replays one recording over and over, so it
must drop none, and raise exactly one alarm for the spell of fault in each pass. Damage loses history,
so it comes last, once the history has been checked.
"""

import contextlib
import functools
import itertools
import random
import sqlite3
import time
from collections import Counter

import psutil

from rotorwatch.service.client import DaemonSilent, Subscriber
from rotorwatch.service.monitor.history import HistoryReader

from .daemon import Daemon, is_alive, wait_for
from .daq import StandIn
from .disk import disk_filled, writes_refused
from .simulated import save_wav, simulated_bench

FAULT = "bearing_outer"
SPELL_S = 6
HANG_S = 2
MACHINE = {"rpm": 2940, "bearing": "6205"}
WINDOW_S = 15 * 60 / MACHINE["rpm"]
WINDOWS_A_PASS = 65
BLIND, OUTLASTS = "no window without sensors was judged", "alarms outlast the loss of their sensors"
NAMED, STATE_HOLDS = "each damaged file is named and kept", "the alarm state outlasts damage"


def _overwrite(path):
    """Also SQLite's log, which would else hold a sound copy of the latest pages."""
    for file in path.parent.glob(f"{path.name}*"):
        file.write_bytes(b"x" * file.stat().st_size)


def _change_a_byte(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE benches SET state = x'c1' || substr(state, 2)")


DAMAGE = {  # The file, the harm, and whether anything is left to keep.
    "history overwritten": ("history.sqlite", _overwrite, True),
    "alarm state changed": ("history.sqlite", _change_a_byte, True),
    "history emptied": ("history.sqlite", lambda path: path.write_bytes(b""), True),
    "history deleted": ("history.sqlite", lambda path: path.unlink(), False),
    "reserve overwritten": ("alarms.reserve", _overwrite, True),
}


class Chaos:
    def __init__(self, daemon, daq, seed, small_disk):
        self.daemon, self.daq, self.small_disk = daemon, daq, small_disk
        self.random = random.Random(seed)
        self.done = Counter()
        self.orphans = 0
        self.misses = set()
        self.frozen = set()

    def strike(self, name, action):
        """Kill or freeze a process. A freeze may be brief, or last until the supervisor kills it."""
        daemon = self.daemon
        process = daemon.wait_for(lambda: daemon.named_processes().get(name))
        with contextlib.suppress(psutil.NoSuchProcess):
            if action == "kill":
                family = daemon.processes()
                process.kill()
                if name == "supervisor":  # Start it again, as a service manager would.
                    daemon.process.wait()
                    self.wait_for_end(family)
                    daemon.start()
            else:
                if process not in self.frozen:  # Windows counts, and would need as many resumptions.
                    process.suspend()
                    self.frozen.add(process)
                if name == "supervisor" or self.random.random() < 0.5:
                    daemon.listen(self.random.uniform(0.1, HANG_S / 2))
                    process.resume()
                    self.frozen.remove(process)
        self.done[f"{action} {name.split()[0]}"] += 1

    def upset_daq(self):
        kind = self.random.choice(["overrun", "time_out", "stall", "unplug"])
        if kind == "unplug":
            self.daq.unplug()
            self.daemon.listen(1)
            self.daq.plug()
        else:
            getattr(self.daq, kind)(*([2 * HANG_S] if kind == "stall" else []))
        self.done[f"DAQ {kind}"] += 1

    def lose_sensors(self):
        """One of the DAQ's two sensors, then both. Each is an alarm, and the motor's alarm outlasts them."""
        daemon = self.daemon
        self.settle()
        daemon.wait_for(lambda: not self.alarm("daq", FAULT))
        daemon.wait_for(lambda: self.alarm("daq", FAULT))
        heard = len(daemon.messages)
        self.daq.flag("open", first := self.random.randrange(2))
        daemon.wait_for(lambda: self.alarm("daq", f"sensor:ch{first}"))
        self.daq.flag("open", 0, 1)
        daemon.wait_for(lambda: self.alarm("daq", "signal"))
        # On a slow machine the spell may have ended first, which rightly clears its alarm.
        standing = [name for name in (FAULT, "signal", f"sensor:ch{first}") if self.alarm("daq", name)]
        self.strike("hub", "kill")
        self.settle()
        daemon.listen(SPELL_S)  # By now the motor is sound again, but nothing can show it.
        since = [message for message in daemon.messages[heard:] if message["bench"] == "daq"]
        blind = [
            m for m in since if m["type"] == "diagnosis" and all(s["status"] != "ok" for s in m["sensors"])
        ]
        if not blind or any(
            diagnosis["severity"] or diagnosis["verdict"] != "unknown" for diagnosis in blind
        ):
            self.misses.add(BLIND)
        if not all(self.alarm("daq", name) for name in standing):
            self.misses.add(OUTLASTS)
        self.daq.flag("open")
        daemon.wait_for(lambda: not self.alarm("daq", "signal"))
        self.done["loss of sensors"] += 1
        self.done["loss of sensors, with a fault's alarm standing"] += FAULT in standing

    def damage(self, kind):
        """Harm a file while the hub is down. The alarm must name it, and the alarm state must hold."""
        daemon, (name, harm, kept) = self.daemon, DAMAGE[kind]
        daemon.control.shelve("replay", "unbalance", 3600)
        copies = set(daemon.data.glob("damaged/*"))
        processes = daemon.named_processes()
        processes["supervisor"].suspend()
        processes["hub"].kill()
        wait_for(lambda: not is_alive(processes["hub"]))
        harm(daemon.data / name)
        processes["supervisor"].resume()
        detail = daemon.wait_for(lambda: self.alarm("replay", "storage"))["detail"]
        daemon.wait_for_diagnoses(10)
        new = set(daemon.data.glob("damaged/*")) - copies
        if name not in detail or bool(new) != kept or not all(str(folder) in detail for folder in new):
            self.misses.add(NAMED)
        if not any(alarm["state"] == "shelved" for alarm in daemon.control.status()[1]["alarms"]):
            self.misses.add(STATE_HOLDS)
        daemon.control.acknowledge("replay", "storage")
        daemon.wait_for(lambda: not self.alarm("replay", "storage"))
        self.done[f"damage: {kind}"] += 1

    def alarm(self, bench, name):
        """The alarm, if it is active."""
        alarms = (alarm for status in self.daemon.control.status() for alarm in status["alarms"])
        return next((a for a in alarms if (a["bench"], a["name"], a["active"]) == (bench, name, True)), None)

    def fill_disk(self):
        """Diagnosis must go on, and the storage alarm must come and go."""
        daemon = self.daemon
        self.settle()
        storage_alarm = functools.partial(self.alarm, "daq", "storage")
        with disk_filled(daemon.data) if self.small_disk else writes_refused(daemon.children()["hub"]):
            daemon.wait_for(storage_alarm, 300)
            daemon.wait_for_diagnoses(10)
            if self.small_disk:
                self.strike("hub", "kill")
                daemon.wait_for_diagnoses(20)
        daemon.wait_for(lambda: not storage_alarm())
        self.done["full disk"] += 1

    def settle(self):
        """Wait until every process is back at work."""

        def working():
            statuses = self.daemon.control.status()
            return not any(map(is_alive, self.frozen)) and all(
                not s["stale"] and s["queued"] < 4 and s["workers"] == 2 for s in statuses
            )

        self.daemon.wait_for(working, 180)

    def stop(self):
        """Stop the daemon, and give its exit status."""
        family = self.daemon.processes()
        self.daemon.control.stop()
        status = self.daemon.wait_for_exit()
        self.wait_for_end(family)
        return status

    def wait_for_end(self, family):
        for process in family:  # A frozen process cannot notice that its supervisor has gone.
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: not any(map(is_alive, family)), 15)
        self.orphans += sum(map(is_alive, family))


def run_chaos(folder, strikes, *, seed=0, small_disk=None, page=True):
    """Returns what was done, and the checks by name. `small_disk` is a folder that may be filled."""
    spells = [{"fault": FAULT, "start_s": s, "end_s": s + SPELL_S} for s in range(SPELL_S, 9000, 2 * SPELL_S)]
    save_wav(folder / "cycle.wav", (WINDOWS_A_PASS + 0.5) * WINDOW_S, bench=MACHINE, faults=spells[:1])
    with StandIn(simulated_bench(bench=MACHINE, faults=spells, channels=2)) as daq:
        bench = (
            "rpm = 2940\nbearing = '6205'\n[alarms]\non_delay_s = 1\noff_delay_s = 1\n"
            f"[[bench]]\nname = 'daq'\n{daq.toml()}"
            f"[[bench]]\nname = 'replay'\nsource = {{ kind = 'replay', files = {['cycle.wav'] * 400} }}"
        )
        settings = f"workers = 2\nhang_s = {HANG_S}\nqueue_mb = 4"
        data = small_disk or folder / "rotorwatch-data"
        with (
            Daemon(
                folder, bench, daemon=settings, data=data, page=f"enabled = {str(page).lower()}"
            ) as daemon,
            Subscriber(daemon.endpoint, after_alarm_id=0) as stalled,
        ):
            chaos = Chaos(daemon, daq, seed, small_disk)
            _inject(chaos, strikes, page)
            daemon.wait_for(lambda: _is_between_spells(daemon.control.status()[1]))
            woke = time.monotonic()
            caught_up = _catch_up(stalled, time.time() - 1)
            chaos.done["seconds for the stalled subscriber to catch up"] = round(time.monotonic() - woke, 2)
            exits = [chaos.stop()]
            checks = _checks(daemon, chaos.done, caught_up)
            daemon.start()
            for kind in itertools.islice(itertools.cycle(DAMAGE), max(strikes // 20, 1)):
                chaos.settle()
                chaos.damage(kind)
            exits.append(chaos.stop())
    ids = [alarm["id"] for alarm in daemon.heard("alarm")]
    return chaos.done, checks | {
        **{name: name not in chaos.misses for name in (BLIND, OUTLASTS, NAMED, STATE_HOLDS)},
        "no event came twice or out of order, through damage too": ids == sorted(set(ids)),
        "clean exit, no orphan": not any(exits) and not chaos.orphans,
    }


def _inject(chaos, strikes, page):
    names = [
        "hub",
        "worker 1",
        "worker 2",
        "acquisition daq",
        "acquisition replay",
        *(["page"] if page else []),
    ]
    chaos.settle()
    for number in range(strikes):
        # Killing the supervisor starts the replay afresh, so the last run is left long enough to judge.
        name = chaos.random.choice([*names, "hub", *(["supervisor"] if number < strikes / 2 else [])])
        chaos.strike(name, chaos.random.choice(["kill", "freeze"]))
        if number % 5 == 0:
            chaos.upset_daq()
        if number % 50 == min(25, strikes // 2):
            chaos.fill_disk()
        if number % 50 == min(40, strikes - 1):
            chaos.lose_sensors()
        chaos.daemon.listen(chaos.random.uniform(0, 1))
        if number % 3 == 2:
            chaos.settle()
    chaos.settle()


def _is_between_spells(status):
    passes, windows = divmod(status["diagnosed"], WINDOWS_A_PASS)
    return passes > 0 and windows * WINDOW_S < SPELL_S / 2


def _checks(daemon, done, caught_up):
    history = HistoryReader(daemon.data)
    stored = history.events(limit=10**6)
    statuses = daemon.heard("status")
    last = statuses[-1]
    began = min(status["time"] for status in statuses if status["run"] == last["run"])
    sequences = [row[3] for row in history.rows("replay", 0, began, time.time())]
    turns = {}
    for event in stored:
        if event["change"] in ("raised", "cleared"):
            turns.setdefault((event["bench"], event["name"]), []).append(event["change"])
    raised = [
        event["sequence"] // WINDOWS_A_PASS
        for event in stored
        if (event["bench"], event["name"], event["change"]) == ("replay", FAULT, "raised")
        and event["time"] > began
    ]
    with contextlib.closing(sqlite3.connect(history.path)) as database:
        sound = database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return {
        "alarm events are numbered without a hole": [e["id"] for e in stored]
        == list(range(stored[0]["id"], stored[-1]["id"] + 1)),
        "the subscriber got each stored event once": daemon.heard("alarm") == stored,
        "so did the stalled one": bool(caught_up) and caught_up == stored[: len(caught_up)],
        "raising and clearing alternate": all(
            a != b for c in turns.values() for a, b in itertools.pairwise(c)
        ),
        "one alarm for each spell of fault": raised == list(range(last["diagnosed"] // WINDOWS_A_PASS)),
        "one storage alarm for each full disk": turns["replay", "storage"].count("raised")
        == done["full disk"],
        "the database is sound": sound,
        "produced = diagnosed + dropped + queued, always": all(
            s["produced"] == s["diagnosed"] + s["dropped"] + s["queued"] for s in statuses
        ),
        "the replay lost no window": last["dropped"] == last["queued"] == 0,
        "history holds no window twice": len(sequences) == len(set(sequences)) > 0,
    }


def _catch_up(subscriber, since):
    """The alarms that a subscriber gets until it has a status from after `since`."""
    alarms = []
    while True:
        with contextlib.suppress(DaemonSilent):
            message = subscriber.receive()
            if message["type"] == "alarm":
                alarms.append(message)
            elif message["type"] == "status" and message["time"] > since:
                return alarms
