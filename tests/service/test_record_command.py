import contextlib
import re
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

from rotorwatch.acquisition.daq.source import DaqSource
from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.acquisition.spool import rescue
from rotorwatch.configs.bench import SignalOptions
from rotorwatch.configs.errors import UserError
from rotorwatch.service.cli import cli
from support.commands import ROTORWATCH, invoke, json_lines
from support.console import HANG_UP, OWN_CONSOLE, signal_all
from support.daemon import is_alive, wait_for
from support.daq import StandIn
from support.simulated import simulate
from support.wine import wine_lacks

SIMULATOR = '[source]\nkind = "simulator"\nreal_time = false\n'
COUNTER = np.arange(100_000, dtype=np.float32)


@pytest.fixture
def manifest(tmp_path):
    return tmp_path / "data" / "recordings.csv"


@pytest.fixture
def record(tmp_path, manifest):
    def run(bench, *options, label="healthy", seconds=1):
        path = tmp_path / "bench.toml"
        path.write_text(bench, encoding="utf-8")
        return invoke(
            "record", path, "--label", label, "--seconds", seconds, "--manifest", manifest, *options
        )

    return run


@pytest.fixture
def daq():
    with StandIn(COUNTER, real_time=False, coerce=True) as daq:
        yield daq


def before_read(monkeypatch, number, action):
    """Call `action` just before the DAQ's read of this number, from 0."""
    read, reads = DaqSource.read, iter(range(10**6))

    def interrupted(source, samples):
        if next(reads) == number:
            action()
        return read(source, samples)

    monkeypatch.setattr(DaqSource, "read", interrupted)


def load(entry):
    with open_recording(entry.path, SignalOptions()) as recording:
        (block,) = recording.blocks(10**6)
        return recording.stream, block


def test_a_recording_is_lossless_and_keeps_its_tach(record, manifest):
    bench = "ppr = 4\n" + SIMULATOR + "channels = 2\n"
    printed = record(bench, "--group", "B7", "--tag", "Load=50 %", "--tag", "note=a=b", label="Bearing Inner")
    (entry,) = read_manifest(manifest)
    assert printed.strip() == str(entry.path)
    assert (entry.label, entry.group) == ("bearing_inner", "B7")
    assert (entry.columns["load"], entry.columns["note"]) == ("50 %", "a=b")
    stream, block = load(entry)
    truth = simulate(1, channels=2, bench={"ppr": 4})[1]
    assert (stream.names, stream.tach_ppr, stream.channels[1].full_scale) == (("ch0", "ch1"), 4, 50)
    np.testing.assert_array_equal(block.signal, truth.signal)
    np.testing.assert_array_equal(block.tach, truth.tach)


@pytest.mark.parametrize("speed", ["ppr = 3\n" + SIMULATOR, "rpm = 2900\n" + SIMULATOR + "tach = false\n"])
def test_training_and_replay_need_no_other_option(record, manifest, tmp_path, speed):
    record(speed, seconds=8)
    record(speed + 'faults = [{fault = "bearing_outer"}]', label="bearing_outer", seconds=8)
    invoke("train", manifest, "--out", tmp_path / "model")
    for entry in read_manifest(manifest):
        lines = json_lines(
            invoke("replay", entry.path, "--model", tmp_path / "model", "--jsonl"), "diagnosis"
        )
        assert lines[-1]["verdict"] == entry.label
        assert lines[-1]["speed_rpm"] == pytest.approx(2900 if "rpm" in speed else 1470, rel=0.001)


def test_no_label_escapes_the_folder_or_overwrites_a_file(record, manifest):
    labels = ["../../up", "con", "c:\\x|y?", "=1+1", "轴承", "a" * 200, "same", "same", "same"]
    for label in labels:
        record(SIMULATOR, label=label, seconds=0.01)
    entries = read_manifest(manifest)
    assert [entry.label for entry in entries] == labels
    assert {entry.path for entry in entries} == set(manifest.parent.glob("*.npz"))
    assert len({entry.path for entry in entries}) == len(labels)
    assert all(re.fullmatch(r"[a-z0-9_]{1,40}-[\d-]+\.npz", entry.path.name) for entry in entries)


def test_settling_is_left_out_and_the_true_rate_is_kept(record, manifest, daq):
    record("rpm = 1500\n" + daq.toml(rate_hz=17_000, settle_s=0.5), seconds=1.5)
    (entry,) = read_manifest(manifest)
    stream, block = load(entry)
    assert (stream.rate_hz, stream.speed_rpm, entry.speed_rpm) == (51_200 / 3, 1500, 1500)
    np.testing.assert_array_equal(block.signal[0], COUNTER[8534 : 8534 + 25_600])


def test_a_gap_starts_a_new_file(record, manifest, daq, monkeypatch, caplog):
    before_read(monkeypatch, 3, daq.overrun)
    record("rpm = 1500\n" + daq.toml())
    assert [load(entry)[1].end_sample for entry in read_manifest(manifest)] == [3 * 2560, 7 * 2560]
    assert "gaps (1)" in caplog.text


def test_a_long_recording_is_split_and_loses_nothing(record, manifest, daq, monkeypatch):
    monkeypatch.setattr("rotorwatch.acquisition.recorder.MAX_FILE_BYTES", 45_000)
    record("rpm = 1500\n" + daq.toml())
    parts = [load(entry)[1].signal[0] for entry in read_manifest(manifest)]
    assert len(parts) == 3
    np.testing.assert_array_equal(np.concatenate(parts), COUNTER[:25_600])


def test_ctrl_c_keeps_what_was_recorded(record, manifest, daq, monkeypatch):
    handler = signal.getsignal(signal.SIGINT)
    before_read(monkeypatch, 3, lambda: signal.raise_signal(signal.SIGINT))
    record("rpm = 1500\n" + daq.toml(), seconds=3)
    np.testing.assert_array_equal(load(*read_manifest(manifest))[1].signal[0], COUNTER[: 4 * 2560])
    assert signal.getsignal(signal.SIGINT) is handler
    assert not daq.tasks


def test_losing_the_device_keeps_what_was_recorded(record, manifest, daq, monkeypatch):
    before_read(monkeypatch, 5, daq.unplug)
    with pytest.raises(UserError, match=r"(?s)is gone.*The first 0\.5 s are kept"):
        record("rpm = 1500\n" + daq.toml())
    assert load(*read_manifest(manifest))[1].end_sample == 5 * 2560


def test_a_dead_sensor_is_pointed_out(record, caplog):
    record(SIMULATOR + 'channels = 2\nsensor_faults = [{fault = "flat", channel = 1}]', seconds=2)
    assert "Sensor ch1 is flat" in caplog.text


def test_a_recording_outlives_a_manifest_that_cannot_be_written(record, manifest):
    manifest.with_name(f".{manifest.name}.lock").mkdir(parents=True)
    with pytest.raises(UserError, match="The recording is safe in"):
        record(SIMULATOR)
    assert len([*manifest.parent.glob("*.npz")]) == 1
    manifest.with_name(f".{manifest.name}.lock").rmdir()
    record(SIMULATOR, label="next")
    assert [entry.label for entry in read_manifest(manifest)] == ["healthy", "next"]


@pytest.mark.parametrize("end", [HANG_UP, "kill", "power cut"])
def test_the_signal_so_far_is_kept_however_it_ends(record, manifest, tmp_path, end):
    (tmp_path / "live.toml").write_text('[source]\nkind = "simulator"', encoding="utf-8")
    command = [ROTORWATCH, "record", tmp_path / "live.toml", "--label", "cut", "--seconds", "600"]
    with subprocess.Popen([*command, "--manifest", manifest], **OWN_CONSOLE) as process:
        (spool,) = wait_for(
            lambda: [p for p in manifest.parent.glob("*.unfinished") if p.stat().st_size > 2e5]
        )
        rescue(manifest)  # As another `record` would.
        assert spool.exists()
        if end.startswith("SIG"):
            signal_all(process, end)
        else:  # On Windows the command runs under launchers. The rescuer, which is youngest, goes first.
            first = psutil.Process(process.pid)
            family = [*reversed(first.children(recursive=True)), first]
            doomed = [one for one in family if end == "power cut" or "record" in one.cmdline()]
            for one in doomed:
                with contextlib.suppress(psutil.NoSuchProcess):
                    one.kill()
            wait_for(lambda: not any(map(is_alive, doomed)))
    if end == "power cut":
        record(SIMULATOR, seconds=0.01)
    wait_for(lambda: not spool.exists())
    entry = read_manifest(manifest)[0]
    block = load(entry)[1]
    assert (entry.label, block.samples > 20_000) == ("cut", True)
    np.testing.assert_allclose(block.signal[:, :20_000], simulate(1)[1].signal[:, :20_000], atol=1e-5)


@wine_lacks("symbolic links: CreateSymbolicLink succeeds, and makes none")
def test_a_manifest_that_is_a_link_stays_one_and_keeps_its_mode(record, manifest, tmp_path):
    real = tmp_path / "real.csv"
    real.write_text("path,label\n", encoding="utf-8")
    real.chmod(0o600)
    manifest.parent.mkdir()
    mode = real.stat().st_mode
    try:
        manifest.symlink_to(real)
    except OSError:
        pytest.skip("on Windows, making a link needs Developer Mode")
    printed = record(SIMULATOR, seconds=0.01).strip()
    assert (manifest.is_symlink(), real.stat().st_mode) == (True, mode)
    assert [str(read_manifest(path)[0].path) for path in (real, manifest)] == [printed] * 2


def test_a_manifest_that_excel_holds_is_refused_before_recording(record, manifest, monkeypatch):
    record(SIMULATOR, seconds=0.01)
    opened = Path.open

    def as_on_windows(path, mode="r", *others, **keys):
        if path == manifest and "+" in mode:
            raise PermissionError
        return opened(path, mode, *others, **keys)

    monkeypatch.setattr(Path, "open", as_on_windows)
    with pytest.raises(UserError, match="open in another program"):
        record(SIMULATOR)
    assert len([*manifest.parent.glob("*.npz")]) == 1


@pytest.mark.parametrize(
    ("bench", "options", "message"),
    [
        (SIMULATOR + "tach = false\nspeed = [[0, 10], [1, 20]]", [], "speed is unknown"),
        (SIMULATOR, ["--tag", "load"], "like load=50"),
        (SIMULATOR, ["--tag", "Scale=2"], "is taken"),
        (SIMULATOR, ["--tag", "a=1", "--tag", "A=2"], "is taken"),
        (SIMULATOR, ["--group", "two\nlines"], "one line"),
        ("rpm = 1470", [], "has no source"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(record, manifest, bench, options, message):
    with pytest.raises(UserError, match=message):
        record(bench, *options)
    assert not manifest.parent.exists()


def test_a_wrong_manifest_or_a_full_disk_is_refused_before_recording(record, manifest, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(UserError, match="make room"):
        record(SIMULATOR)
    manifest.write_text("time,value\n0,1\n", encoding="utf-8")
    with pytest.raises(UserError, match="path and label"):
        record(SIMULATOR)
    assert [*manifest.parent.iterdir()] == [manifest]


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_seconds_must_be_a_time(tmp_path, seconds):
    (bench := tmp_path / "bench.toml").write_text(
        SIMULATOR + '[record]\nlabel = "healthy"\nmanifest = "m.csv"', encoding="utf-8"
    )
    result = CliRunner().invoke(cli, ["record", str(bench), "--seconds", seconds])
    assert result.exit_code == 2
    assert "--seconds" in result.stderr
