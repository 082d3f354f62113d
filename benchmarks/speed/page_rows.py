"""Each call of the page's API, on a running daemon that has a year of history.

The usual size is one bench of 4 channels. The large one has ten benches, and on the first ten times the
channels, motors, alarm events and labels.
"""

import contextlib
import itertools
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgpack
import numpy as np
import psutil

from rotorwatch.service.monitor.schema import FILE_NAME, SUMMARIES
from rotorwatch.service.monitor.waterfall import ORDERS
from tests.support.daemon import Daemon, wait_for
from tests.support.diagnoses import sensor
from tests.support.keeping import EPOCH, feed, keeping
from tests.support.web import Reply, Site

from .command_rows import wall_seconds
from .motors import rotorwatch
from .rows import Row, duration, within

DAY_S = 86_400
RECENT_S = 900
LIMIT_S = 1.0
REPORT_S = 5.0
PAGE_MB = 90
CHANNELS, MOTORS, EVENTS, LABELS, SPECTRA = 4, 1000, 2000, 50, 1000
BENCH = """
bearing = "6205"
rpm = 3000
source = {{kind = "simulator", rate_hz = 51200, channels = 4}}
[[bench]]
name = "bench0"
controller = true
source = {{channels = {channels}, faults = [{{fault = "bearing_outer", start_s = 3}}]}}
"""


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    for size, times in [("usual", 1), ("tenfold", 10)][: 1 if quick else 2]:
        (own := folder / size).mkdir()
        yield from _rows_of(own, size, times)


def _rows_of(folder: Path, size: str, times: int) -> Iterator[Row]:
    names = [f"bench{index}" for index in range(times)]
    _write_history(folder / "data", names, times)
    until = datetime.fromtimestamp(EPOCH + RECENT_S, UTC)
    span = "--since", (until - timedelta(days=30)).isoformat(), "--until", until.isoformat()
    options = "--folder", folder / "data", "--bench", names[0], "--out", folder / "month.html", *span
    yield within(
        f"`report` of a month, {size}", wall_seconds(lambda: rotorwatch("report", *options)), REPORT_S
    )
    bench = BENCH.format(channels=times * CHANNELS) + "".join(f'[[bench]]\nname = "{n}"\n' for n in names[1:])
    with Daemon(folder, bench, data=folder / "data", page="") as daemon:
        site = Site(daemon.page_url)
        wait_for(lambda: site.is_up() and site.get("/health").status == 200)
        page = daemon.children()["page"]
        yield _memory_row(f"Page, {size}: memory while nobody looks", page)
        capture = wait_for(
            lambda: [
                e["capture"] for e in daemon.control.status()[0]["alarms"] if e["name"] == "bearing_outer"
            ]
        )[0]
        wait_for(lambda: site.get("/api/capture", capture=capture).json.get("complete"))
        calls = _calls(site, capture)
        month = calls["trend of a month"]().json
        assert len(month["time"]) * month["step_s"] >= 30 * DAY_S, "the month has holes"
        for name, call in calls.items():
            wall_s, cpu_s = map(
                statistics.median, zip(*(_seconds(call, page) for _ in range(3)), strict=True)
            )
            row = within(f"Page, {size}: {name}", wall_s, REPORT_S if "report" in name else LIMIT_S)
            yield replace(
                row, ours=f"{row.ours}, with {duration(cpu_s)} of the page's CPU" if cpu_s else row.ours
            )
        yield _memory_row(f"Page, {size}: memory after all these", page)


def _memory_row(work: str, page: psutil.Process) -> Row:
    used_mb = page.memory_info().rss / 1e6
    return Row(work, f"{used_mb:.0f} MB", f"{PAGE_MB} MB", used_mb / PAGE_MB, "under 1x", used_mb < PAGE_MB)


def _calls(site: Site, capture: str) -> dict[str, Callable[[], Reply]]:
    """Each can be made three times, in this order. `sample` and `accept` need a sound motor."""

    def get(call: str, **query: object) -> Callable[[], Reply]:
        return lambda: site.get(f"/api/{call}", bench="bench0", **query)

    def post(call: str, **fields: object) -> Callable[[], Reply]:
        return lambda: site.post(f"/api/{call}", bench="bench0", **fields)

    def label() -> Reply:
        first = next(firsts)
        return site.post("/api/label", capture=capture, label="healthy", first=first, last=first + 3)

    firsts, windows, channels, numbers = itertools.count(0, 4), *(itertools.count(1) for _ in range(3))
    month, year = ({"seconds": days * DAY_S, "end": EPOCH + RECENT_S} for days in (30, 365))
    motor = get("motors", serial="SN")().json[0]["id"]
    return {
        "state": lambda: site.get("/api/state"),
        "metrics": lambda: site.get("/metrics"),
        "health": lambda: site.get("/health"),
        "events": get("events"),
        "events of a kind that is rare": get("events", about="monitoring"),
        "motors": get("motors"),
        "motors of one serial number": get("motors", serial="SN"),
        "trend of 15 minutes": get("trend", seconds=RECENT_S, end=EPOCH + RECENT_S),
        "trend of a month": get("trend", **month),
        "trend of a year": get("trend", **year),
        "waterfall of a month": get("waterfall", **month),
        "signal": get("signal"),
        "capture, another window": lambda: site.get(
            "/api/capture", capture=capture, window=15 + next(windows)
        ),
        "capture, another channel": lambda: site.get("/api/capture", capture=capture, channel=next(channels)),
        "download": lambda: site.get("/api/download", capture=capture),
        "label": label,
        "labels": get("labels"),
        "relabel": post("relabel", file="0.npz", label="unbalance"),
        "unlabel": lambda: site.post("/api/unlabel", bench="bench0", file=f"{next(numbers)}.npz"),
        "report of a month": get("report", **month),
        "report of a motor": get("report", motor=motor),
        "tell": post("tell", load=1),
        "acknowledge": post("acknowledge", name="bearing_outer"),
        "shelve": post("shelve", name="unbalance", seconds=60),
        "unshelve": post("unshelve", name="unbalance"),
        "clear": post("clear", name="bearing_outer"),
        "reset": post("reset"),
        "start_motor, which ends the last": lambda: site.post(
            "/api/start_motor", bench="bench0", serial=f"A{next(numbers)}"
        ),
    }


def _seconds(call: Callable[[], Reply], page: psutil.Process) -> tuple[float, float]:
    """By the clock, and of the processor in the page's process and its children."""
    time.sleep(0.3)  # Longer than the server shares one answer about the state.
    started, used = time.perf_counter(), sum(page.cpu_times()[:4])
    reply = call()
    seconds = time.perf_counter() - started, sum(page.cpu_times()[:4]) - used
    assert reply.status == 200, reply.body
    return seconds


def _write_history(folder: Path, names: list[str], times: int) -> None:
    """One motor's 15 minutes of windows. Then its first rows are copied back, for up to a year."""
    sensors = [sensor(f"ch{index}") for index in range(times * CHANNELS)]
    with keeping(folder, names, captures=False) as keeper:
        keeper.change_motor(names[0], "SN", EPOCH)
        for sequence in range(2 * RECENT_S):
            label = "unbalance" if sequence >= RECENT_S else "healthy"
            for name in names:
                feed(
                    keeper,
                    [sequence],
                    label,
                    bench=name,
                    sensors=sensors[: None if name == names[0] else CHANNELS],
                )
            keeper.commit()
        keeper.change_motor(names[0], None, EPOCH + RECENT_S)
        keeper.commit()
    levels = np.random.default_rng(0).integers(60, 120, 2 * len(sensors) * len(ORDERS), np.uint8)
    spectrum = msgpack.packb([[each["name"] for each in sensors], levels.tobytes()])

    def moments(count: int, days: int) -> list[float]:
        return np.linspace(EPOCH + RECENT_S - days * DAY_S, EPOCH + RECENT_S - 1, count).tolist()

    with contextlib.closing(sqlite3.connect(folder / FILE_NAME)) as connection, connection:
        connection.execute("DELETE FROM benches")
        for (step_s, table), days in zip(SUMMARIES.items(), (1, 31, 365), strict=True):
            firsts = connection.execute(
                f"SELECT layout, data FROM {table} WHERE time = ?", (EPOCH,)
            ).fetchall()
            starts = range(int(EPOCH) - days * DAY_S, int(EPOCH), step_s)
            copies = ((moment, *first) for moment in starts for first in firsts)
            connection.executemany(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?)", copies)
        connection.executemany(
            "INSERT INTO spectra VALUES (NULL, 'bench0', -1, ?, ?, 1800, ?)",
            ((number, moment, spectrum) for number, moment in enumerate(moments(SPECTRA, 30))),
        )
        connection.executemany(
            "INSERT INTO motors SELECT ?1, bench, ?1, ?2, ?2, data FROM motors WHERE serial = 'SN'",
            enumerate(moments(times * MOTORS, 365), -times * MOTORS),
        )
        connection.executemany(
            "INSERT INTO alarms SELECT NULL, bench, ?, data FROM alarms WHERE bench = 'bench0' LIMIT 1",
            zip(moments(times * EVENTS, 365)),
        )
    (folder / "labelled").mkdir()
    listed = "".join(f"{number}.npz,healthy\n" for number in range(times * LABELS))
    (folder / "labelled" / "manifest-bench0.csv").write_text(f"path,label\n{listed}", encoding="utf-8")
