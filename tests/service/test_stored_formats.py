"""Files as each released format version wrote them, from a simulated outer-race fault. Never rewrite them."""

import shutil
from pathlib import Path

import pytest

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.service.monitor.history import FOREVER, HistoryReader
from support.commands import invoke, json_lines
from support.keeping import keeping
from support.simulated import simulate

STORED = Path(__file__).resolve().parents[1] / "stored"
FAULT = "bearing_outer"


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def verdicts(*arguments):
    return [
        diagnosis["verdict"] for diagnosis in json_lines(invoke("replay", *arguments, "--jsonl"), "diagnosis")
    ]


@pytest.mark.parametrize("recipe", ["default", "pca-dbrb", "cda-svm"])
@pytest.mark.parametrize("label", ["healthy", FAULT])
def test_a_model_still_diagnoses(stored, recipe, label):
    stream, block = simulate(3, label, bench={"rpm": 3000}, rate_hz=12_000, tach=False, seed=50)
    write_recording(stored / "new.npz", block.signal, stream, speed_rpm=3000)
    said = verdicts(stored / "new.npz", "--model", stored / f"{recipe}.model")
    assert said.count(label) > len(said) / 2


def test_a_capture_still_replays(stored):
    (capture,) = (stored / "captures").iterdir()
    assert set(verdicts(capture)) == {FAULT}


def test_a_history_still_opens_with_its_alarm_standing(stored):
    with keeping(stored) as keeper:
        assert [(alarm["name"], alarm["active"]) for alarm in keeper.standing("bench")] == [(FAULT, True)]
    history = HistoryReader(stored)
    assert history.events()[0]["change"] == "raised"
    assert len(list(history.rows("bench", 0, -FOREVER, FOREVER))) == 20


@pytest.mark.parametrize("rules", sorted(STORED.glob("*/rules.toml")), ids=lambda path: path.parent.name)
def test_a_rule_file_still_names_its_fault(rules, tmp_path):
    stream, block = simulate(3, FAULT, bench={"rpm": 3000}, rate_hz=12_000, tach=False, seed=50)
    write_recording(tmp_path / "new.npz", block.signal, stream, speed_rpm=3000)
    assert verdicts(tmp_path / "new.npz", "--bearing", "6205", "--rules", rules)[-1] == FAULT


@pytest.mark.parametrize("path", sorted(STORED.glob("*/recording.npz")), ids=lambda path: path.parent.name)
def test_a_recording_still_replays_by_its_own_tach_and_unit(path):
    last = json_lines(invoke("replay", path, "--bearing", "6205", "--jsonl"), "diagnosis")[-1]
    assert (last["verdict"], last["speed_source"], round(last["speed_rpm"])) == (FAULT, "tach", 3000)
    assert last["sensors"][0]["unit"] == "g"


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/reserve")), ids=lambda path: path.parent.name)
def test_a_reserve_alone_still_holds_its_alarm(folder, tmp_path):
    with keeping(shutil.copytree(folder, tmp_path / "data"), max_mb=16) as keeper:
        assert [(alarm["name"], alarm["active"]) for alarm in keeper.standing("bench")] == [(FAULT, True)]
