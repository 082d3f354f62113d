import dataclasses
import json
import threading

import numpy as np
import pytest

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Settings, SignalOptions
from rotorwatch.configs.errors import UserError
from rotorwatch.configs.storage import StorageSettings
from rotorwatch.models.modelfile import load_model
from rotorwatch.processing.windower import Windower
from rotorwatch.service.diagnosis import BenchDiagnoser
from rotorwatch.service.monitor import capturefile, captures, capturewriter, storagealarm
from rotorwatch.service.monitor.capturefile import list_captures, locate_capture, read_capture
from rotorwatch.service.monitor.keeper import Keeper
from rotorwatch.service.packing import pack_memory
from support.commands import invoke, json_lines
from support.daemon import wait_for
from support.disk import full_disk
from support.keeping import EPOCH, STREAM, feed, folder_bytes, keeping, tick_until
from support.simulated import simulate, simulated_bench

OUTER = "bearing_outer"
INSTANT = {"on_delay_s": 0, "off_delay_s": 0}


def sequences(capture):
    return [sequence for _, _, sequence in capture.steps]


def test_what_precedes_an_alarm_is_written_at_once_and_the_rest_later(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(100))
        (alarm,) = feed(keeper, range(100, 106), OUTER)
        path = wait_for(lambda: locate_capture(tmp_path, alarm["capture"]))
        early = read_capture(path)
        assert (sequences(early), early.complete) == (list(range(96, 106)), False)
        feed(keeper, range(106, 140), OUTER)
    capture = read_capture(path)
    assert (sequences(capture), capture.complete) == (list(range(96, 116)), True)
    assert all((window.signal == sequence).all() for window, _, sequence in capture.steps)
    assert (capture.stream, capture.model, capture.alarms) == (STREAM, "0123abcd", [alarm])
    assert len(capture.settings_hash) == 64


def test_a_capture_is_an_ordinary_recording_with_its_gaps(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, [0, 1, 2, 7, 8, 9, 10], OUTER)
    with open_recording(list_captures(tmp_path)[0], SignalOptions()) as recording:
        blocks = list(recording.blocks())
        assert (recording.stream.names, recording.stream.speed_rpm) == (("x",), 1800)
    assert [(block.first_sample, block.end_sample) for block in blocks] == [(0, 1500), (3500, 5500)]
    np.testing.assert_array_equal(blocks[1].signal[0], np.repeat([7, 8, 9, 10], 500))


def test_alarms_that_come_together_share_a_capture(tmp_path):
    with keeping(tmp_path) as keeper:
        alarms = feed(keeper, range(8), OUTER) + feed(keeper, range(8, 40), OUTER, departure=2)
    (path,) = list_captures(tmp_path)
    assert [alarm["capture"] for alarm in alarms] == [path.name] * 2
    assert sequences(read_capture(path)) == list(range(24))


def test_a_new_model_or_silence_ends_a_capture(tmp_path, monkeypatch):
    with keeping(tmp_path) as keeper:
        feed(keeper, range(7), OUTER)
        (alarm,) = feed(keeper, range(7, 13), "unbalance", model="new")
        monkeypatch.setattr(captures, "QUIET_S", -1)
        keeper.tick(EPOCH)
        path = wait_for(lambda: locate_capture(tmp_path, alarm["capture"]))
        wait_for(lambda: read_capture(path).complete)
    assert [sequences(read_capture(path))[-1] for path in list_captures(tmp_path)] == [6, 12]


def test_a_shelved_alarm_takes_no_capture(tmp_path):
    with keeping(tmp_path) as keeper:
        feed(keeper, [0])
        keeper.shelve("bench", OUTER, 60, EPOCH)
        assert [alarm["capture"] for alarm in feed(keeper, range(1, 9), OUTER)] == [None]
    assert list_captures(tmp_path) == []


@pytest.mark.parametrize("text", ["CON", "..\\a:b*?", "Prüfstand 主轴.", "x" * 64])
def test_file_names_are_plain_whatever_the_bench_or_label(tmp_path, text):
    with keeping(tmp_path, (text,)) as keeper:
        (alarm,) = feed(keeper, range(6), f"../{text}" * 9, bench=text)
    assert set(alarm["capture"][:-4].lower()) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
    assert read_capture(locate_capture(tmp_path, alarm["capture"])).bench.name == text
    assert locate_capture(tmp_path, f"../captures/{alarm['capture']}") is None


def test_the_oldest_captures_go_first_but_those_of_standing_alarms_last(tmp_path):
    with keeping(tmp_path, ("bench", "other"), INSTANT, max_mb=16, capture_after_s=0) as keeper:
        (standing,) = feed(keeper, [0], OUTER, bench="other", channels=50)
        for start in range(0, 120, 10):
            feed(keeper, range(start, start + 9), channels=50)
            (alarm,) = feed(keeper, [start + 9], OUTER, channels=50)
            wait_for(lambda name=alarm["capture"]: locate_capture(tmp_path, name))
    names = [path.name for path in list_captures(tmp_path)]
    assert (len(names), names[0], names[-1]) == (6, standing["capture"], alarm["capture"])
    assert folder_bytes(tmp_path / "captures") < StorageSettings(max_mb=16).half_bytes


def test_memory_is_bounded_while_the_disk_stalls(tmp_path, monkeypatch):
    resume, held_bytes = threading.Event(), []

    def stalled(path, heard, **about):
        assert resume.wait(20)
        held_bytes.append(sum(step.window.signal.nbytes for step in heard))

    monkeypatch.setattr(captures, "write_capture", stalled)
    with keeping(tmp_path, alarms=INSTANT, capture_memory_mb=3) as keeper:
        alarms = []
        for start in range(0, 600, 30):
            alarms += feed(keeper, range(start, start + 30), "healthy" if start % 60 else OUTER, channels=20)
        resume.set()
    assert len(alarms) == 20
    assert alarms[-1]["capture"] is None
    assert 1.5e6 < sum(held_bytes) < 2.1e6


def test_a_capture_that_the_disk_refuses_is_an_alarm_and_is_written_later(fillable, monkeypatch):
    monkeypatch.setattr(storagealarm, "RECOVERY_S", 0)
    monkeypatch.setattr(capturewriter, "RETRY_S", 0.01)
    with keeping(fillable, max_mb=16) as keeper:
        with full_disk(fillable):
            (alarm,) = feed(keeper, range(6), OUTER, channels=60)
            assert alarm["capture"] in tick_until(keeper, active=True)["detail"]
            assert list_captures(fillable) == []
        tick_until(keeper, active=False)
        assert locate_capture(fillable, alarm["capture"])


def test_a_capture_that_someone_has_open_on_windows_is_no_alarm_and_is_completed_later(tmp_path, monkeypatch):
    monkeypatch.setattr(capturewriter, "RETRY_S", 0.01)
    monkeypatch.setattr("rotorwatch.configs.atomic.PATIENCE_S", 0.01)
    refusals = []

    def refuse(*_):
        refusals.append(True)
        raise PermissionError

    with keeping(tmp_path, max_mb=16) as keeper:
        (alarm,) = feed(keeper, range(6), OUTER)
        path = wait_for(lambda: locate_capture(tmp_path, alarm["capture"]))
        with monkeypatch.context() as windows:
            windows.setattr(type(path), "replace", refuse)
            feed(keeper, range(6, 20), OUTER)
            wait_for(lambda: len(refusals) > 2)
            assert keeper.tick(0) == []
        wait_for(lambda: read_capture(path).complete)


def test_a_replayed_capture_learns_no_baseline_where_the_daemon_did_not(tmp_path):
    source = {"rate_hz": 6400, "channels": 1}
    bench, (stream, block) = simulated_bench(**source), simulate(8, **source)
    diagnoser, memory, published = BenchDiagnoser(bench, stream, None), {}, []
    keeper = Keeper(Settings(benches=[bench], storage=StorageSettings(folder=tmp_path, capture_before_s=9)))
    for sequence, window in enumerate(Windower.for_bench(stream, bench, bench.turns).push(block)):
        before, learn = pack_memory(memory), sequence < 6
        published.append(diagnoser.diagnose(window, memory, sequence, learn=learn))
        keeper.accept(published[-1], window, before, stream, {}, learn=learn)
    keeper.report(bench.name, "no_data", True, "silent", EPOCH)
    keeper.close()
    replayed = json_lines(invoke("replay", *list_captures(tmp_path), "--jsonl"), "diagnosis")
    assert [message["baseline"] for message in replayed] == [message["baseline"] for message in published]


def test_other_newer_and_damaged_files(tmp_path, monkeypatch):
    write_recording(tmp_path / "plain.npz", np.zeros((1, 9)), STREAM)
    assert read_capture(tmp_path / "plain.npz") is None
    with keeping(tmp_path) as keeper:
        feed(keeper, range(6), OUTER)
    (path,) = list_captures(tmp_path)
    with monkeypatch.context() as older, pytest.raises(UserError, match="newer rotorwatch"):
        older.setattr(capturefile, "VERSION", 0)
        read_capture(path)
    contents = bytearray(path.read_bytes())
    contents[5000] ^= 1
    path.write_bytes(contents)
    with pytest.raises(UserError, match="damaged"):
        read_capture(path)


@pytest.mark.parametrize("recipe", ["pca-dbrb", "default", None])
def test_replaying_a_capture_gives_the_daemons_beliefs(tmp_path, recipe):
    fault, lines = {"fault": OUTER, "severity": 3}, ["path,label"]
    for label in ("healthy", OUTER):
        stream, block = simulate(20, faults=[] if label == "healthy" else [fault])
        write_recording(tmp_path / f"{label}.npz", block.signal, stream, tach=block.tach)
        lines.append(f"{label}.npz,{label}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines), encoding="utf-8")
    path = tmp_path / "motor.model"
    if recipe:
        invoke("train", tmp_path / "manifest.csv", "--out", path, "--recipe", recipe, "--bearing", 6205)

    # A fault that starts well into the run, so that memory matters, and a dropped window within the capture.
    source = {"seed": 5, "faults": [fault | {"start_s": 6}]}
    bench = simulated_bench(bench={"bearing": 6205}, **source)
    stream, block = simulate(16, **source)
    diagnoser = BenchDiagnoser(bench, stream, load_model(path) if recipe else None)
    keeper = Keeper(Settings(benches=[bench], storage=StorageSettings(folder=tmp_path / "data")))
    memory, published = {}, {}
    for sequence, window in enumerate(Windower.for_bench(stream, bench, bench.turns).push(block)):
        if sequence != 12:
            heard, before = dataclasses.replace(window, after_gap=sequence in (0, 13)), pack_memory(memory)
            published[sequence] = diagnoser.diagnose(heard, memory, sequence)
            keeper.accept(published[sequence], heard, before, stream, {})
    (alarm,) = [alarm for alarm in keeper.standing(bench.name) if alarm["name"] == OUTER]
    keeper.close()

    capture = locate_capture(tmp_path / "data", alarm["capture"])
    output = invoke("replay", capture, *(["--model", path] if recipe else []), "--jsonl")
    replayed = json_lines(output, "diagnosis")
    assert 0 < replayed[0]["sequence"] < 12 < alarm["sequence"] < replayed[-1]["sequence"]
    for message in replayed:
        del message["file"]
        assert message == json.loads(json.dumps(published[message["sequence"]]))
    assert OUTER in [message["name"] for message in json_lines(output, "alarm")]
    if recipe is None:  # An earlier file's expert rules, which lack the bearing, do not take its place.
        both = json_lines(invoke("replay", tmp_path / "healthy.npz", capture, "--jsonl"), "diagnosis")
        assert both[-1]["model"] == replayed[-1]["model"] != both[0]["model"]
    with open_recording(capture, SignalOptions()) as recording:
        for part in recording.blocks():
            start = replayed[0]["first_sample"] + part.first_sample
            np.testing.assert_array_equal(part.signal, block.signal[:, start : start + part.signal.shape[1]])
