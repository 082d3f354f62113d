"""The whole daemon, in its real processes."""

import contextlib
import json
import os
import subprocess
import time

import msgpack
import numpy as np
import psutil
import pytest
import soundfile
import zmq

from rotorwatch.configs.errors import UserError
from rotorwatch.service.client import Control, DaemonSilent, Subscriber
from rotorwatch.service.daemon import worker as worker_module
from rotorwatch.service.daemon.protocol import MAX_MESSAGE_BYTES
from rotorwatch.service.monitor.capturefile import locate_capture, read_capture
from support.commands import ROTORWATCH, invoke, json_lines
from support.console import CTRL_C, OWN_CONSOLE, TERMINATE, signal_all
from support.daemon import Daemon, is_alive, wait_for
from support.daq import StandIn
from support.simulated import save_wav

MACHINE = 'rpm = 1470\nbearing = "6205"\n'
FAULTY = 'source = { kind = "simulator", faults = [{ fault = "bearing_outer" }] }\n'


def essence(diagnoses):
    return [{key: d[key] for key in ("sequence", "first_sample", "beliefs", "verdict")} for d in diagnoses]


def assert_accounted(daemon):
    for status in daemon.heard("status"):
        assert status["produced"] == status["diagnosed"] + status["dropped"] + status["queued"]


def kill_child(daemon, name):
    """The process, once one could be killed. Windows reuses pids at once, and psutil may then refuse."""
    with contextlib.suppress(KeyError, psutil.NoSuchProcess):
        (victim := daemon.children()[name]).kill()
        return victim
    return None


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = save_wav(tmp_path_factory.mktemp("recording") / "motor.wav", 12, "bearing_inner")
    replayed = json_lines(invoke("replay", path, "--rpm", 1470, "--bearing", 6205, "--jsonl"), "diagnosis")
    return path, essence(replayed)


def test_killed_workers_and_acquisition_lose_repeat_and_reorder_nothing(tmp_path, recording):
    path, replayed = recording
    with Daemon(tmp_path, MACHINE + f"source = {{ kind = 'replay', files = ['{path}'] }}") as daemon:
        daemon.wait_for_diagnoses(2)
        for name in ["acquisition bench"] + 5 * ["worker 1"]:
            daemon.wait_for(lambda: daemon.control.status()[0]["workers"])
            victim = wait_for(lambda name=name: kill_child(daemon, name))
            wait_for(lambda victim=victim: not victim.is_running())
        assert daemon.wait_for_exit() == 0
    assert daemon.log.count("worker 1 ended") == 5
    assert essence(daemon.heard("diagnosis")) == replayed
    last = daemon.heard("status")[-1]
    assert (last["produced"], last["dropped"], last["queued"]) == (len(replayed), 0, 0)
    assert_accounted(daemon)


def test_beliefs_through_a_daq_equal_those_of_replay_and_it_is_reconnected(tmp_path, recording):
    path, replayed = recording
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    with (
        StandIn(np.tile(samples.T, 20), real_time=True) as daq,
        Daemon(tmp_path, MACHINE + daq.toml(rate_hz=rate_hz), daemon="no_data_s = 0.5") as daemon,
    ):
        daemon.wait_for_diagnoses(4)
        assert essence(daemon.heard("diagnosis")[:4]) == replayed[:4]
        daq.unplug()
        daemon.wait_for(lambda: any(alarm["name"] == "no_data" for alarm in daemon.heard("alarm")))
        assert daemon.control.status()[0]["source_state"] == "lost"
        daq.plug()
        daemon.wait_for(lambda: daemon.heard("status")[-1]["gaps"])
        assert daemon.heard("status")[-1]["last_gap"]["samples"] > rate_hz / 2
        assert sum(diagnosis["after_gap"] for diagnosis in daemon.heard("diagnosis")) >= 2


def test_a_trained_model_gives_a_subscriber_the_beliefs_of_replay(tmp_path, shared):
    """On a real recording, which one bench replays and another reads through a DAQ."""
    folder, model = shared / "recordings" / "uestc", tmp_path / "uestc.model"
    path = folder / "bearing_ball_1400.flac"
    invoke("train", folder / "recordings.csv", "--recipe", "pca-dbrb", "--out", model)
    lines = invoke("replay", path, "--model", model, "--rpm", 1400, "--scale", 16, "--jsonl")
    replayed = essence(json_lines(lines, "diagnosis"))
    assert replayed[0]["verdict"] == "bearing_ball"
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    with StandIn(16 * samples.T, real_time=False) as daq:
        benches = (
            f"rpm = 1400\nmodel = '{model}'\n[[bench]]\nname = 'daq'\n{daq.toml(rate_hz=rate_hz)}[[bench]]\n"
            "name = 'file'\nscale = 16\n"
            f"source = {{ kind = 'replay', files = ['{path}'], real_time = false }}"
        )
        with Daemon(tmp_path, benches, daemon="workers = 1") as daemon:
            daemon.wait_for_diagnoses(2 * len(replayed))
    for bench in ("daq", "file"):
        assert essence(d for d in daemon.heard("diagnosis") if d["bench"] == bench) == replayed


class TestOneRunningDaemon:
    @pytest.fixture(scope="class")
    @classmethod
    def daemon(cls, tmp_path_factory):
        benches = f"[[bench]]\nname = 'a'\n{FAULTY}[[bench]]\nname = 'b'\nsource = {{ kind = 'simulator' }}"
        with Daemon(tmp_path_factory.mktemp("daemon"), MACHINE + benches) as daemon:
            daemon.wait_for(lambda: daemon.heard("alarm"))
            yield daemon

    def test_each_bench_has_its_own_verdict_and_alarms(self, daemon):
        first, second = daemon.control.status()
        assert (first["verdict"], second["verdict"]) == ("bearing_outer", "unknown")
        assert second["severity"] == "none"
        assert "bearing_outer" in [alarm["name"] for alarm in first["alarms"]]
        assert second["alarms"] == []

    def test_topics_filter_by_bench_and_type(self, daemon):
        with Subscriber(daemon.endpoint, bench="b", types=["diagnosis"], silence_s=30) as subscriber:
            heard = [subscriber.receive() for _ in range(3)]
        assert {(message["bench"], message["type"]) for message in heard} == {("b", "diagnosis")}

    def test_a_late_subscriber_gets_the_events_that_it_missed(self, daemon):
        with Subscriber(daemon.endpoint, types=["alarm"], after_alarm_id=0, silence_s=30) as subscriber:
            assert subscriber.receive() == daemon.heard("alarm")[0]

    def test_a_subscriber_that_joins_hears_first_of_the_alarms_that_stand(self, daemon):
        with Subscriber(daemon.endpoint, types=["alarm"], silence_s=30) as subscriber:
            assert subscriber.receive(30) in daemon.control.status()[0]["alarms"]

    def test_the_alarms_command_acknowledges_and_shelves(self, daemon):
        def state(*options):
            listed = json.loads(invoke("alarms", "--config", daemon.file, "--bench", "a", "--json", *options))
            return next(alarm["state"] for alarm in listed if alarm["name"] == "bearing_outer")

        assert state() == "unacknowledged"
        assert state("--acknowledge", "bearing_outer") == "acknowledged"
        assert state("--shelve", "bearing_outer") == "shelved"
        assert "bearing_outer" in invoke("alarms", daemon.endpoint, "--events-after", 0)
        with pytest.raises(UserError, match="benches: a, b"):
            invoke("alarms", daemon.endpoint, "--acknowledge", "bearing_outer")

    def test_a_capture_replays_to_the_published_beliefs(self, daemon):
        name = next(alarm["capture"] for alarm in daemon.heard("alarm") if alarm["name"] == "bearing_outer")
        daemon.wait_for(lambda: (path := locate_capture(daemon.data, name)) and read_capture(path).complete)
        replayed = json_lines(invoke("replay", locate_capture(daemon.data, name), "--jsonl"), "diagnosis")
        daemon.wait_for_diagnoses()
        published = [diagnosis for diagnosis in daemon.heard("diagnosis") if diagnosis["bench"] == "a"]
        assert len(replayed) > 10
        assert essence(replayed) == essence(published[diagnosis["sequence"]] for diagnosis in replayed)

    @pytest.mark.parametrize("port", [1, 2])
    def test_bad_messages_are_counted_and_the_socket_lives(self, daemon, port):
        before = daemon.control.status()[0]["rejected"]
        oversized = msgpack.packb({"command": "status", "padding": "x" * 1_000_000})
        bad = [
            [b""],
            [b"\xc1"],
            [b"\x91" * 100_000],
            [msgpack.packb({"type": "Cut"})],
            [b"a", b"b"],
            [oversized],
            [bytes(MAX_MESSAGE_BYTES + 1)],
        ]
        with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
            socket.linger = 0
            socket.connect(f"tcp://127.0.0.1:{daemon.port + port}")
            for frames in bad:
                socket.send_multipart(frames, copy=False)
            wait_for(lambda: daemon.control.status()[0]["rejected"] == before + len(bad))
        daemon.wait_for_diagnoses()
        assert "hub ended" not in daemon.log

    def test_a_worker_of_another_release_is_turned_away(self, daemon, monkeypatch):
        monkeypatch.setattr(worker_module, "RELEASE", "0.0.0")
        with pytest.raises(UserError, match=r"this worker is 0\.0\.0"):
            invoke("worker", daemon.endpoint)

    def test_a_second_daemon_is_refused(self, daemon, tmp_path):
        with pytest.raises(UserError, match="Another daemon"):
            invoke("run", daemon.file)
        with pytest.raises(UserError, match=f"Cannot listen on 127.0.0.1:{daemon.port}"):
            invoke("run", daemon.file, "--folder", tmp_path)

    def test_a_model_is_loaded_or_refused_with_no_window_lost(self, daemon, tmp_path):
        (tmp_path / "m.csv").write_text("path,label,speed_rpm\nhealthy.wav,healthy,1470\n")
        for name, rate_hz, turns in [("good", 25_600, 15), ("misfit", 20_000, 15), ("short", 25_600, 10)]:
            save_wav(tmp_path / "healthy.wav", 12, rate_hz=rate_hz)
            invoke(
                "train",
                tmp_path / "m.csv",
                "--turns",
                turns,
                "--bearing",
                6205,
                "--out",
                tmp_path / f"{name}.model",
            )
        old = daemon.control.status()[1]["model"]
        with pytest.raises(UserError, match=r"keeps its old model.*sample rate"):
            invoke("load", tmp_path / "misfit.model", daemon.endpoint, "--bench", "b")
        with pytest.raises(UserError, match="10 turns, and the bench cuts 15"):
            invoke("load", tmp_path / "short.model", daemon.endpoint, "--bench", "b")
        with pytest.raises(UserError, match="not a rotorwatch model"):
            daemon.control.load_model("b", b"nonsense")
        assert daemon.control.status()[1]["model"] == old
        new = daemon.control.load_model("b", (tmp_path / "good.model").read_bytes())
        daemon.wait_for(lambda: daemon.heard("diagnosis")[-1]["model"] == new)
        sequences = [
            diagnosis["sequence"] for diagnosis in daemon.heard("diagnosis") if diagnosis["bench"] == "b"
        ]
        assert new != old
        assert sequences == list(range(len(sequences)))

    def test_state_outlasts_the_hub_and_then_the_whole_daemon(self, daemon):
        def state():
            return [
                (s["model"], [(a["name"], a["state"]) for a in s["alarms"]]) for s in daemon.control.status()
            ]

        before = state()
        daemon.children()["hub"].kill()
        daemon.wait_for(lambda: daemon.log.count("Started hub") == 2 and state() == before)
        processes = daemon.processes()
        daemon.process.kill()
        daemon.process.wait()
        wait_for(lambda: not any(is_alive(process) for process in processes), what="the orphans to end")
        daemon.start().wait_for(lambda: state() == before)
        raised = [
            a for a in daemon.control.events() if (a["name"], a["change"]) == ("bearing_outer", "raised")
        ]
        assert len(raised) == 1
        invoke("alarms", daemon.endpoint, "--bench", "a", "--clear", "bearing_outer")
        assert "dismissed" in [event["change"] for event in Control(daemon.endpoint).events()]

    def test_shutdown_drains(self, daemon):
        daemon.wait_for_diagnoses()
        invoke("stop", daemon.endpoint)
        assert daemon.wait_for_exit() == 0
        assert [(status["queued"], status["dropped"]) for status in daemon.heard("status")[-2:]] == [
            (0, 0)
        ] * 2
        assert daemon.heard("status")[-1]["source_state"] == "ended"
        assert_accounted(daemon)


def test_with_keys_only_listed_clients_get_in_and_a_separate_worker_can_serve(tmp_path):
    invoke("keys", tmp_path / "keys", "--client", "friend", "--client", "stranger")
    (tmp_path / "keys" / "allowed" / "stranger.pub").unlink()
    friend = tmp_path / "keys" / "friend.key"
    with Daemon(tmp_path, MACHINE + FAULTY, daemon="keys = 'keys'\nworkers = 0", key=friend) as daemon:
        with subprocess.Popen([ROTORWATCH, "worker", daemon.endpoint, "--key", friend]) as worker:
            try:
                daemon.wait_for_diagnoses()
            finally:
                worker.kill()
        for key in (None, tmp_path / "keys" / "stranger.key"):
            with pytest.raises(DaemonSilent):
                Control(daemon.endpoint, key=key, timeout_s=0.5).status()
            with Subscriber(daemon.endpoint, key=key, silence_s=1.5) as outsider, pytest.raises(DaemonSilent):
                outsider.receive()


@pytest.mark.parametrize("stop", [CTRL_C, TERMINATE])
def test_a_signal_to_the_whole_group_ends_it_in_order_even_as_it_starts(tmp_path, stop):
    daemon = Daemon(tmp_path, MACHINE + FAULTY)
    daemon.popen = OWN_CONSOLE
    with daemon:
        wait_for(lambda: "Started acquisition" in daemon.log)
        time.sleep(0.1)
        signal_all(daemon.process, stop)
        assert daemon.wait_for_exit() == 0
    assert "Traceback" not in daemon.log
    assert " ended " not in daemon.log


@pytest.mark.skipif(
    not hasattr(os, "set_blocking"), reason="on Windows, a pipe can be filled only from Python 3.12"
)
def test_a_log_that_nobody_reads_holds_nothing_up(tmp_path):
    daemon = Daemon(tmp_path, MACHINE + FAULTY)
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w") as full:
        os.set_blocking(writer, False)
        os.write(writer, bytes(1 << 20))
        os.set_blocking(writer, True)
        daemon.popen = {"stderr": full}
        with daemon:
            daemon.wait_for_diagnoses()
            assert daemon.control.shelve(None, "unbalance", 60)


def test_an_open_bind_needs_keys(tmp_path):
    (tmp_path / "bench.toml").write_text(FAULTY + "[daemon]\nendpoint = 'tcp://0.0.0.0:5570'")
    with pytest.raises(UserError, match="needs keys"):
        invoke("run", tmp_path / "bench.toml")


def test_a_source_that_cannot_work_ends_the_daemon_with_the_reason(tmp_path):
    with Daemon(tmp_path, MACHINE + "source = { kind = 'replay', files = ['absent.wav'] }") as daemon:
        assert daemon.wait_for_exit() == 2
    assert "absent.wav" in daemon.log.splitlines()[-1]
    assert "Traceback" not in daemon.log
