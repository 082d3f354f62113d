"""`rotorwatch test` and `rotorwatch report`."""

import html
import json
import re
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.errors import UserError
from rotorwatch.service.cli import cli
from rotorwatch.service.report.runs import trained_reference
from support.commands import invoke
from support.keeping import EPOCH, feed, keeping
from support.simulated import simulate

OUTER = "bearing_outer"
SERIAL = "../<img src=x>&7"


def run(*arguments):
    arguments = ["test", *map(str, arguments), "--serial", SERIAL, "--json"]
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def words(page):
    """The text that a reader sees."""
    markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page.read_text("utf-8"))
    return html.unescape(" ".join(re.sub(r"<[^>]*>", " ", markup).split()))


@pytest.fixture
def recorded(tmp_path):
    def save(label="healthy", seconds=5, dead=False, seed=0):
        stream, block = simulate(seconds, label, bench={"rpm": 3000}, rate_hz=12_000, channels=2, seed=seed)
        block.signal[1] *= not dead
        write_recording(path := tmp_path / f"{label}{seed}.npz", block.signal, stream, **block.extras)
        return path

    return save


def test_a_sound_motor_passes_and_says_what_was_not_checked(recorded):
    status, found = run(recorded(), "--bearing", 6205)
    assert (status, found["result"], found["serial"], found["reasons"]) == (0, "pass", SERIAL, [])
    assert any("baseline" in line for line in found["unchecked"])


def test_a_bad_motor_fails_and_its_report_says_why_first(recorded, tmp_path):
    status, found = run(recorded(OUTER), "--bearing", "DE:6205", "--report", page := tmp_path / "a.html")
    assert (status, found["result"], found["verdict"], found["part"]) == (1, "fail", OUTER, "DE")
    order = [
        SERIAL,
        "Fail: damage to a bearing's outer race",
        "Part DE",
        "from the start",
        "Replace the bearing",
    ]
    order += ["Not checked", "Trend", "Order spectrum", "Waterfall", "Alarms", "Settings and model"]
    places = [words(page).index(part) for part in order]
    assert places == sorted(places)
    assert "<img src=x>" not in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("recording", "options", "reason"),
    [
        ({"seconds": 0.1}, [], "one window"),
        ({"seconds": 2}, [], "a pass takes 3 s"),
        ({"dead": True}, [], "channel"),
        ({}, ["--rpm", 3600], "3600 rpm was not held"),
        ({}, ["--required-rpm", 3000, "--required-rpm", 1500], "1500 rpm was not held"),
    ],
)
def test_what_cannot_be_judged_is_no_pass(recorded, tmp_path, recording, options, reason):
    status, found = run(recorded(**recording), *options, "--report", page := tmp_path / "a.html")
    assert (status, found["result"]) == (3, "not_judged")
    assert reason in " ".join(found["reasons"])
    assert "Not judged" in words(page)


def test_real_motors_pass_only_if_they_are_sound(shared):
    for entry in read_manifest(shared / "recordings/hit-mfs/recordings.csv"):
        status, _ = run(entry.path, "--rpm", entry.speed_rpm, "--scale", 8, "--bearing", 6205)
        assert status == (entry.label != "healthy"), entry.path.name


def test_a_model_s_healthy_recording_is_drawn_as_the_baseline(recorded, tmp_path):
    (tmp_path / "good.csv").write_text(f"path,label\n{recorded(seconds=8, seed=1).name},healthy\n")
    invoke("train", tmp_path / "good.csv", "--bearing", 6205, "--out", model := tmp_path / "type.model")
    assert run(recorded(OUTER), "--model", model, "--report", page := tmp_path / "a.html")[0] == 1
    assert "The baseline is healthy1.npz" in words(page)


def test_a_bench_is_tested_for_a_given_time(recorded, tmp_path):
    config = tmp_path / "bench.toml"
    config.write_text('rpm = 3000\n[source]\nkind = "simulator"\nreal_time = false\nrate_hz = 12000\n')
    status, found = run("--config", config, "--seconds", 5)
    assert (status, found["seconds"]) == (0, pytest.approx(5, abs=0.5))
    config.write_text(f'[source]\nkind = "replay"\nreal_time = false\nfiles = ["{recorded().name}"]\n')
    status, found = run("--config", config, "--seconds", 60)
    assert (status, found["reasons"]) == (3, ["the test ended after 5 s of 60 s"])


def test_a_report_never_replaces_another_kind_of_file(recorded, tmp_path):
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(UserError, match="not an earlier report"):
        run(recorded(), "--report", tmp_path / "notes.html")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A good motor, then one that goes bad after 20 s."""
    folder = tmp_path_factory.mktemp("history")
    with keeping(folder, max_mb=16) as keeper:
        keeper.change_motor("bench", "good", EPOCH - 0.1)
        feed(keeper, range(40))
        keeper.change_motor("bench", SERIAL, EPOCH + 19.9)
        feed(keeper, range(40, 80))
        feed(keeper, range(80, 140), OUTER, sensor="x", part="DE")
        keeper.change_motor("bench", None, EPOCH + 70)
    return folder


def report(folder, page, *options):
    invoke("report", "--folder", folder, "--out", page, *options)
    return words(page)


def test_each_motor_in_the_history_has_its_own_report(history, tmp_path):
    assert "Pass: no fault found" in report(history, tmp_path / "a.html", "--serial", "good")
    bad = report(history, tmp_path / "a.html", "--serial", SERIAL)
    assert all(
        part in bad for part in ("Fail: damage", "Part DE; seen on channel x", "The first alarm came at")
    )
    assert not any(part in bad for part in ("from the start", "cleared"))


def test_a_span_holds_its_motors_and_the_alarms_that_already_stood(history, tmp_path):
    whole = report(history, tmp_path / "a.html")
    assert all(part in whole for part in ("outer race", "good", SERIAL))
    assert f"From {time.strftime('%Y-%m-%d', time.localtime(EPOCH))}" in whole

    def at(seconds):
        return datetime.fromtimestamp(EPOCH + seconds, UTC).isoformat()

    assert "No fault found" in report(history, tmp_path / "a.html", "--until", at(30))
    assert "Fault found: damage" in report(history, tmp_path / "a.html", "--since", at(55), "--until", at(65))
    with pytest.raises(UserError, match="nothing in that span"):
        report(history, tmp_path / "a.html", "--since", at(500))


def test_the_baseline_is_read_as_it_was_for_training(tmp_path):
    stream, block = simulate(4, bench={"rpm": 1470}, tach=False)
    peaks = []
    for scale in (1, 0.01):
        np.save(tmp_path / "good.npy", block.signal[0] / scale)
        (tmp_path / "good.csv").write_text("path,label,speed_rpm\ngood.npy,healthy,1470\n")
        options = ("--scale", scale, "--rate-hz", stream.rate_hz, "--out", model := tmp_path / "type.model")
        invoke("train", tmp_path / "good.csv", *options)
        peaks.append(trained_reference(Bench(model=model, rate_hz=stream.rate_hz), 1470)[1].amplitude.max())
    assert peaks[1] == pytest.approx(peaks[0], rel=0.1)
