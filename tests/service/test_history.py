import contextlib
import csv
import io
import json
import random
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from rotorwatch.configs.errors import UserError
from rotorwatch.service.monitor import storagealarm, store
from rotorwatch.service.monitor.history import HistoryReader
from support.commands import ROTORWATCH, invoke
from support.diagnoses import sensor
from support.disk import SMALL_DISK, disk_filled, full_disk
from support.keeping import EPOCH, feed, folder_bytes, keeping, tick_until

OUTER = "bearing_outer"
INSTANT = {"on_delay_s": 0, "off_delay_s": 0}
SENSORS = [sensor(f"ai{index}") for index in range(16)]


@pytest.fixture(autouse=True)
def _no_patience(monkeypatch):
    monkeypatch.setattr(storagealarm, "RECOVERY_S", 0)
    monkeypatch.setattr(store, "RETRY_S", 0)
    monkeypatch.setattr(store, "HELD_PATIENCE_S", 0)


def sql(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "history.sqlite")) as connection:
        return connection.execute(statement).fetchall()


def exported(folder, *options):
    return list(csv.DictReader(io.StringIO(invoke("history", "--folder", folder, *options))))


def test_an_alarm_is_stored_before_it_is_returned(tmp_path):
    with keeping(tmp_path) as keeper:
        alarms = feed(keeper, range(6), OUTER)
        assert [alarm["id"] for alarm in alarms] == [1]
        assert HistoryReader(tmp_path).events() == keeper.events(0, 10) == keeper.standing("bench") == alarms


def test_alarms_evidence_and_progress_survive_a_restart(tmp_path):
    with keeping(tmp_path) as keeper:
        assert keeper.progress("bench") is None
        (alarm,) = feed(keeper, range(6), OUTER)
        (shelved,) = keeper.shelve("bench", OUTER, 100, EPOCH)
        feed(keeper, range(6, 11), "unbalance")
    with keeping(tmp_path) as keeper:
        assert keeper.progress("bench") == {"next": 11}
        assert keeper.standing("bench") == [shelved]
        assert shelved["capture"] == alarm["capture"] is not None
        assert [(a["id"], a["name"]) for a in feed(keeper, [11], "unbalance")] == [(3, "unbalance")]
        assert [a["change"] for a in keeper.tick(EPOCH + 100)] == ["unshelved"]


def test_events_are_filtered_and_paged(tmp_path):
    with keeping(tmp_path, ("a", "b"), INSTANT) as keeper:
        for sequence in range(6):
            for bench in "ab":
                feed(keeper, [sequence], "healthy" if sequence % 2 else OUTER, bench=bench)
        assert [alarm["id"] for alarm in keeper.events(3, 2)] == [4, 5]
        assert keeper.events(2**70, 2**70) == []
        with pytest.raises(UserError, match="a, b"):
            keeper.acknowledge("c", OUTER, 0)
    events = HistoryReader(tmp_path).events("b", before_id=12, start=EPOCH + 0.5, newest_first=True)
    assert [alarm["id"] for alarm in events] == [10, 8, 6, 4]


@pytest.mark.parametrize("points", [1000, 60, 2])
def test_a_trend_equals_the_windows_at_every_step(tmp_path, points):
    speeds = np.random.default_rng(0).uniform(1000, 2000, 1200)
    with keeping(tmp_path, ("bench", "other")) as keeper:
        for sequence, speed in enumerate(speeds):
            feed(keeper, [sequence], speed_rpm=speed, departure=None if sequence % 2 else 0.5)
        feed(keeper, range(100), bench="other")
    trend = HistoryReader(tmp_path).trend("bench", EPOCH, EPOCH + 600, points)
    json.dumps(trend, allow_nan=False)
    steps = np.split(speeds, np.cumsum(trend["windows"])[:-1])
    assert (len(steps), sum(trend["windows"])) == (points, 1200)
    for statistic in ("mean", "min", "max"):
        truth = [getattr(step, statistic)() for step in steps]
        np.testing.assert_allclose(trend["series"]["speed_rpm"][statistic], truth, rtol=1e-5)
    assert set(trend["series"]["departure"]["mean"]) <= {0.5, None}


def test_the_trend_of_a_bench_with_no_window_yet_is_empty(tmp_path):
    with keeping(tmp_path):
        assert HistoryReader(tmp_path).trend("bench", EPOCH, EPOCH + 60, 100)["time"] == []


def test_a_trend_spans_a_change_of_model(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(20))
        feed(keeper, range(20, 40), beliefs={"loose": 0.1, "healthy": 0.6})
    series = HistoryReader(tmp_path).trend("bench", EPOCH, EPOCH + 20, 2)["series"]
    assert series["belief:healthy"]["mean"] == [0.8, 0.6]
    assert series["belief:loose"]["mean"] == [None, 0.1]


def test_jumps_of_the_clock_lose_nothing(tmp_path):
    with keeping(tmp_path, alarms=INSTANT) as keeper:
        for sequence, now in enumerate([EPOCH, EPOCH + 3e8, 5.0, EPOCH]):
            feed(keeper, [sequence], "healthy" if sequence % 2 else OUTER, time=now)
    reader = HistoryReader(tmp_path)
    assert [alarm["sequence"] for alarm in reader.events()] == [0, 1, 2, 3]
    assert reader.trend("bench", 0, EPOCH + 4e8)["windows"] == [1, 2, 1]


def test_the_cap_holds_and_thinned_trends_remain_as_summaries(tmp_path):
    largest = 0
    with keeping(tmp_path, max_mb=16) as keeper:
        for start in range(0, 24_000, 200):
            label = "healthy" if start % 400 else OUTER
            feed(keeper, range(start, start + 200), label, channels=16, sensors=SENSORS)
            keeper.commit()
            assert keeper.tick(EPOCH) == []
            largest = max(largest, folder_bytes(tmp_path))
    assert 10e6 < largest <= 16e6
    reader = HistoryReader(tmp_path)
    assert reader.thinned(0, EPOCH)
    assert sum(reader.trend("bench", EPOCH, EPOCH + 12_000, 5000)["windows"]) == 24_000
    assert len(reader.events()) == 120


def test_a_lowered_cap_shrinks_the_database(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(18_000), sensors=SENSORS)
    assert (tmp_path / "history.sqlite").stat().st_size > 7e6
    with keeping(tmp_path, max_mb=16) as keeper:
        for sequence in range(18_000, 18_030):
            feed(keeper, [sequence])
            keeper.commit()
        assert keeper.tick(EPOCH) == []
    assert folder_bytes(tmp_path) < 6.5e6


@pytest.mark.parametrize("begin", ["BEGIN", "BEGIN IMMEDIATE"])
def test_a_transaction_left_open_cannot_break_the_cap(tmp_path, begin):
    with keeping(tmp_path, max_mb=16) as keeper:
        with contextlib.closing(sqlite3.connect(tmp_path / "history.sqlite", isolation_level=None)) as other:
            other.execute(begin)
            other.execute("SELECT * FROM meta").fetchall()
            for sequence in range(400):
                feed(keeper, [sequence])
                keeper.commit()
            assert (tmp_path / "history.sqlite-wal").stat().st_size < 4e6
            assert "Another program" in tick_until(keeper, active=True)["detail"]
        tick_until(keeper, active=False)
    assert sql(tmp_path, "SELECT count(*) FROM windows") == [(400,)]


def test_a_full_disk_is_an_alarm_and_loses_no_alarm(fillable):
    with keeping(fillable, max_mb=16, captures=False) as keeper:
        with full_disk(fillable):
            alarms = feed(keeper, range(3000), sensors=SENSORS) + feed(keeper, range(3000, 3006), OUTER)
            alarms.append(tick_until(keeper, active=True))
            assert keeper.events(0, 10) == alarms
            assert HistoryReader(fillable).events() == []
        alarms.append(tick_until(keeper, active=False))
    assert [alarm["name"] for alarm in alarms] == [OUTER, "storage", "storage"]
    assert HistoryReader(fillable).events() == alarms
    assert sql(fillable, "SELECT count(*) FROM windows") == [(3006,)]


def test_alarms_on_a_full_disk_survive_a_restart(fillable):
    with keeping(fillable, max_mb=16, captures=False):
        pass
    with full_disk(fillable), keeping(fillable, max_mb=16, captures=False) as keeper:
        alarms = feed(keeper, range(8000), sensors=SENSORS) + feed(keeper, range(8000, 8006), OUTER)
    assert HistoryReader(fillable).events() == []
    with keeping(fillable, max_mb=16) as keeper:
        assert (keeper.standing("bench"), keeper.progress("bench")) == (alarms, {"next": 8006})
    assert HistoryReader(fillable).events() == alarms


def test_alarms_that_wait_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNSTORED", 4)
    (tmp_path / "history.sqlite").mkdir()
    with keeping(tmp_path) as keeper:
        for index in range(10):
            keeper.report("bench", "no_data", index % 2 == 0, "unplugged", EPOCH)
        assert [alarm["id"] for alarm in keeper.events(0, 100)] == [7, 8, 9, 10]
        assert "the oldest are lost" in tick_until(keeper, active=True)["detail"]


def test_the_alarms_of_a_bench_that_was_removed_are_mentioned_and_kept(tmp_path, caplog):
    with keeping(tmp_path) as keeper:
        alarms = feed(keeper, range(6), OUTER)
    with keeping(tmp_path, ["renamed"]):
        assert "bench is no longer in the bench file" in caplog.text
    with keeping(tmp_path) as keeper:
        assert keeper.standing("bench") == alarms


def test_a_newer_database_is_refused_untouched(tmp_path):
    with keeping(tmp_path):
        pass
    sql(tmp_path, "PRAGMA user_version = 99")
    before = (tmp_path / "history.sqlite").read_bytes()
    for attempt in (lambda: keeping(tmp_path), HistoryReader(tmp_path).events):
        with pytest.raises(UserError, match="newer rotorwatch"):
            attempt()
    assert (tmp_path / "history.sqlite").read_bytes() == before


_VICTIM = """
import sys
from support.keeping import feed, keeping
with keeping(sys.argv[1], alarms={"on_delay_s": 0, "off_delay_s": 0}, max_mb=16) as keeper:
    for sequence in range((keeper.progress("bench") or {"next": 0})["next"], 10**9):
        for alarm in feed(keeper, [sequence], "healthy" if sequence // 10 % 2 else "unbalance"):
            print(alarm["id"], alarm["sequence"], flush=True)
        if sequence % 3 == 0:
            keeper.commit()
"""


def test_kills_at_any_moment_lose_and_double_no_alarm(tmp_path):
    chance, heard = random.Random(0), []
    for _ in range(5):
        command = [sys.executable, "-c", _VICTIM, tmp_path]
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as victim:
            lines = [victim.stdout.readline()]
            time.sleep(chance.uniform(0, 0.1))
            victim.kill()
            lines += victim.stdout.readlines()
        heard += [tuple(map(int, line.split())) for line in lines if line.endswith(b"\n")]
    with keeping(tmp_path, max_mb=16) as keeper:
        stored = [(alarm["id"], alarm["sequence"]) for alarm in keeper.events(0, 10**6)]
        done = keeper.progress("bench")["next"]
    assert stored == list(enumerate(range(0, done, 10), 1))
    assert len(set(heard)) == len(heard) >= 5
    assert set(heard) <= set(stored)
    assert sql(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    assert sql(tmp_path, "SELECT sequence FROM windows") == [(sequence,) for sequence in range(done)]
    assert sum(HistoryReader(tmp_path).trend("bench", EPOCH, EPOCH + 1e6, 1)["windows"]) == done
    assert not list(tmp_path.rglob("*.partial"))


def test_export_of_windows_and_summaries(tmp_path):
    with keeping(tmp_path, ("bench", "other")) as keeper:
        feed(keeper, range(2500))
        feed(keeper, range(5), bench="other", sensors=[sensor("y")])
    windows = exported(tmp_path, "--step", "window", "--bench", "bench")
    assert [int(row["sequence"]) for row in windows] == list(range(2500))
    assert windows[1]["time"] == "2027-01-15T08:00:00.500+00:00"
    assert (windows[1]["belief:healthy"], windows[1]["departure"]) == ("0.8", "")
    summaries = exported(tmp_path, "--since", "2027-01-15T09:00+01:00", "--until", "2027-01-15T08:00:10Z")
    assert {(row["bench"], row["windows"], row["rms_g:y max"]) for row in summaries} == {
        ("bench", "20", ""),
        ("other", "5", "0.1"),
    }


def test_export_keeps_text_as_text(tmp_path):
    label = '=1+1, "größer"'
    with keeping(tmp_path, ("@rig",)) as keeper:
        feed(keeper, range(6), label, bench="@rig")
    invoke("history", "--folder", tmp_path, "--alarms", "--out", tmp_path / "alarms.csv")
    assert (tmp_path / "alarms.csv").read_bytes().startswith(b"\xef\xbb\xbftime,")
    with (tmp_path / "alarms.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["bench"], row["name"], row["change"]) == ("'@rig", f"'{label}", "raised")
    assert exported(tmp_path, "--step", "window")[0]["verdict"] == f"'{label}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--since", "yesterday"], "give an age"),
        (["--since", "1h", "--until", "2h"], "swap them"),
        (["--bench", "nowhere"], "use one of bench"),
        (["--folder", "nowhere"], "There is no history"),
        (["--out", "history.sqlite"], "the daemon's own data"),
        (["--out", "recordings.csv"], "not an earlier export"),
    ],
)
def test_export_explains_mistakes(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recordings.csv").write_text("path,label\n", encoding="utf-8")
    with keeping(tmp_path) as keeper:
        feed(keeper, [0])
    with pytest.raises(UserError, match=message):
        exported(tmp_path, *options)


def test_output_that_is_closed_gives_no_traceback(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(6))
    command = [ROTORWATCH, "history", "--folder", tmp_path]
    if sys.platform == "win32":  # With no streams at all, as a service has.
        closed = {"startupinfo": subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESTDHANDLES)}
    else:
        command, closed = ["sh", "-c", '"$@" >&-', "sh", *command], {"stderr": subprocess.PIPE}
    assert not subprocess.run(command, check=True, **closed).stderr


def test_output_to_a_full_disk_gives_no_traceback(tmp_path, fillable):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(6))
    command = [ROTORWATCH, "history", "--folder", tmp_path]
    output = fillable / "out.csv" if SMALL_DISK else Path("/dev/full")
    with output.open("wb") as file, disk_filled(fillable) if SMALL_DISK else contextlib.nullcontext():
        done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
