"""Motors under test: their records, and their history."""

import csv
import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rotorwatch.configs.errors import UserError
from rotorwatch.processing.signals import KEPT, Window
from rotorwatch.service.monitor import waterfall
from rotorwatch.service.monitor.capturefile import list_captures, read_capture
from rotorwatch.service.monitor.history import FOREVER, HistoryReader
from rotorwatch.service.packing import pack_memory, unpack_memory
from support.commands import invoke
from support.diagnoses import diagnosis
from support.keeping import EPOCH, STREAM, feed, keeping

OUTER = "bearing_outer"


def change(keeper, serial, sequence):
    return keeper.change_motor("bench", serial, EPOCH + sequence / 2 - 0.1)


def exported(folder, *options):
    return list(csv.DictReader(io.StringIO(invoke("history", "--folder", folder, *options))))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A bad motor, a restart within the next, and a third that is still on the bench."""
    folder = tmp_path_factory.mktemp("motors")
    with keeping(folder, max_mb=16) as keeper:
        change(keeper, "=bad", 0)
        keeper.note_memory("bench", pack_memory({KEPT + "level": np.ones(1)}))
        feed(keeper, range(33), OUTER, speed_rpm=3000.0)
        change(keeper, "good", 33)
        assert (keeper.standing("bench"), unpack_memory(keeper.memory("bench"))) == ([], {})
        feed(keeper, range(33, 100), health_index=0.25, load=40.0)
    with keeping(folder, max_mb=16) as keeper:
        assert unpack_memory(keeper.memory("bench")) == {}
        feed(keeper, range(100, 207), health_index=0.25, load=40.0)
        change(keeper, "next", 207)
        feed(keeper, range(207, 220), OUTER, speed_rpm=900.0)
    return folder


def test_each_motor_has_its_own_result_events_memory_and_captures(folder):
    reader = HistoryReader(folder)
    running, good, bad = reader.motors()
    assert [record["result"] for record in (bad, good, running)] == ["fail", "pass", None]
    assert (good["findings"]["judged_s"], good["findings"]["dropped"]) == (87, 0)
    assert [alarm["name"] for alarm in bad["standing"]] == [OUTER]
    events = [(event["change"], event["serial"]) for event in reader.motor_events(bad)]
    assert events == [("raised", "=bad"), ("cleared", "=bad")]
    assert reader.motor_events(good) == []
    with closing(sqlite3.connect(reader.path)) as connection:
        memories = dict(connection.execute("SELECT id, data FROM motor_memories"))
    assert list(unpack_memory(memories[bad["id"]])) == [KEPT + "level"]
    assert reader.motors(serial="") == reader.motors(motor_id=0) == []
    captures = [read_capture(path) for path in list_captures(folder)]
    assert [(each.alarms[0]["serial"], each.steps[0][2]) for each in captures] == [("=bad", 0), ("next", 207)]


@pytest.mark.parametrize("points", [500, 4])
def test_a_motor_s_trend_holds_all_its_windows_and_no_other_s(folder, points):
    reader = HistoryReader(folder)
    trend = reader.motor_trend(*reader.motors(serial="good"), points)
    assert sum(trend["windows"]) == 174
    for name, value in {"speed_rpm": 1800, "severity": 0, "health_index": 0.25, "load": 40}.items():
        assert {*trend["series"][name]["min"], *trend["series"][name]["max"]} == {value}


def test_motors_are_listed_and_exported(folder):
    listed = [(row["serial"], row["result"], row["verdict"]) for row in exported(folder, "--motors")]
    assert listed == [("next", "", OUTER), ("good", "pass", "healthy"), ("'=bad", "fail", OUTER)]
    (record,) = json.loads(invoke("history", "--folder", folder, "--motors", "--serial", "=bad", "--json"))
    assert record["serial"] == "=bad"
    windows = exported(folder, "--serial", "good", "--step", "window")
    assert [(int(row["sequence"]), row["serial"]) for row in windows] == [(n, "good") for n in range(33, 207)]
    assert [row["serial"] for row in exported(folder)[:3]] == ["'=bad", "'=bad; good", "good"]
    assert [row["serial"] for row in exported(folder, "--alarms", "--serial", "next")] == ["next"]
    with pytest.raises(UserError, match="no motor 'other'"):
        exported(folder, "--serial", "other")


def test_a_motor_that_was_not_watched_does_not_pass_and_the_daemon_s_alarms_stay(tmp_path):
    with keeping(tmp_path, max_mb=16) as keeper:
        blind = keeper.report("bench", "no_data", True, "unplugged", EPOCH)
        change(keeper, "A", 0)
        record, closed = change(keeper, None, 100)
        assert (record["result"], closed, keeper.standing("bench")) == ("not_judged", [], blind)


@pytest.mark.parametrize("release", ["acknowledge", "start"])
def test_ending_a_motor_in_danger_does_not_let_the_bench_run(tmp_path, release):
    with keeping(tmp_path, max_mb=16) as keeper:
        change(keeper, "A", 0)
        feed(keeper, range(20), OUTER, belief=1.0, severity="danger", health_index=2.0)
        change(keeper, None, 20)
    with keeping(tmp_path, max_mb=16) as keeper:
        feed(keeper, [20])
        assert keeper.bench("bench").tripped() == [OUTER]
        keeper.acknowledge("bench", OUTER, EPOCH) if release == "acknowledge" else change(keeper, "B", 21)
        assert keeper.bench("bench").tripped() == []


def test_a_history_of_version_1_is_read_as_it_is_and_then_takes_motors(tmp_path):
    shutil.copy(Path(__file__).resolve().parents[1] / "stored" / "v1" / "history.sqlite", tmp_path)
    reader, before = HistoryReader(tmp_path), exported(tmp_path, "--step", "window")
    assert (reader.motors(), reader.waterfall("bench", 0, FOREVER), len(before)) == ([], None, 20)
    with keeping(tmp_path, max_mb=16) as keeper:
        assert keeper.tick(EPOCH) == []
        assert exported(tmp_path, "--step", "window") == before
        _, (closed,) = change(keeper, "A", 0)
        feed(keeper, range(40), health_index=0.5)
        change(keeper, None, 40)
    assert reader.events()[1:] == [closed]
    assert (closed["id"], closed["name"], reader.motors()[0]["result"]) == (2, OUTER, "pass")
    series = reader.trend("bench", 0, EPOCH + 20, 10_000)["series"]
    assert (series["health_index"]["max"][-1], series["belief:" + OUTER]["max"][0] > 0.5) == (0.5, True)


def test_the_waterfall_reaches_back_through_a_long_run_in_bounded_room(tmp_path, monkeypatch):
    monkeypatch.setattr(waterfall, "WHOLE", 16)
    tone = 0.5 * np.sin(2 * np.pi * 3 * np.arange(6000) / 400, dtype=np.float32)[None]
    window = Window(0, tone, 12_000.0, 15, 1800.0, "stated", np.linspace(0, 6000, 16))
    spectrum = waterfall.measure(window, STREAM, diagnosis())
    with keeping(tmp_path, max_mb=16) as keeper:
        for number in range(2000):
            keeper.store.waterfall.add(diagnosis(), 0, number, spectrum)
            if number % 500 == 499:
                keeper.note_progress("bench", {})
                keeper.commit()
    whole = HistoryReader(tmp_path).waterfall("bench", 0, FOREVER, 1000)
    assert len(whole.time) < 80
    assert whole.time[0] == 0
    assert whole.time[-16:].tolist() == list(range(1984, 2000))
    assert np.diff(whole.time).max() <= 128
    assert whole.orders[whole.amplitude[0, 0].argmax()] == pytest.approx(3)
    assert whole.amplitude.max() == pytest.approx(0.5, rel=0.05)
    assert HistoryReader(tmp_path).waterfall("bench", 0, FOREVER, 5).time[[0, -1]].tolist() == [0, 1999]


@pytest.mark.parametrize(("swing", "most"), [(0, 150), (0.1, 290)])
def test_few_spectra_are_taken_in_an_hour_even_if_the_speed_never_settles(swing, most):
    sampler, taken = waterfall.Sampler(), []
    for number in range(7200):
        taken.append(sampler.due)
        sampler.hear(diagnosis(speed_rpm=1800 * (1 + swing * (number % 7))), measured=sampler.due)
    assert sum(taken[:40]) >= 7
    assert 120 <= sum(taken) <= most


@pytest.mark.parametrize("action", ["acknowledge", "clear", "shelve"])
def test_an_ended_motor_s_danger_is_released_by_name_before_any_window_comes(tmp_path, action):
    with keeping(tmp_path, max_mb=16) as keeper:
        change(keeper, "A", 0)
        feed(keeper, range(20), OUTER, belief=1.0, severity="danger", health_index=2.0)
        change(keeper, None, 20)
        with pytest.raises(UserError, match="Cannot shelve"):
            keeper.shelve("bench", OUTER, 0, EPOCH)
        assert keeper.bench("bench").tripped() == [OUTER]
        getattr(keeper, action)("bench", OUTER, *[60] * (action == "shelve"), EPOCH)
        assert keeper.bench("bench").tripped() == []
