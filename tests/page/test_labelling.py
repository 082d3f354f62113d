from types import SimpleNamespace

import numpy as np
import pytest

from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.errors import UserError
from rotorwatch.configs.load import build_settings
from rotorwatch.processing.signals import Window
from rotorwatch.service.monitor.capturefile import list_captures
from rotorwatch.service.monitor.history import HistoryReader
from rotorwatch.service.page.captures import Opened
from rotorwatch.service.page.evidence import Examiner
from rotorwatch.service.page.labelling import add_label
from rotorwatch.service.page.labelnames import MEANINGFUL, choose_label
from rotorwatch.service.page.queries import Capture
from support.diagnoses import RATE_HZ, diagnosis
from support.keeping import EPOCH, STREAM, feed, keeping


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Windows 0-1 clipped, 2-3 healthy, 4-12 faulty with the alarm at 9, 13-14 slower, 15 with no tach."""
    folder = tmp_path_factory.mktemp("data")
    with keeping(folder) as keeper:
        feed(keeper, range(2), "unknown", quality="clipped")
        feed(keeper, range(2, 4))
        feed(keeper, range(4, 13), "unbalance")
        for sequence, rpm in enumerate((1500.0, 1000.0, 0.0), 13):
            edges = np.array([0.0, 500.0] if rpm else [])
            window = Window(500 * sequence, np.ones((1, 500), np.float32), RATE_HZ, 15, rpm, "tach", edges)
            fields = {"sequence": sequence, "first_sample": 500 * sequence, "time": EPOCH + sequence / 2}
            keeper.accept(diagnosis("unbalance", **fields), window, b"", STREAM, {})
    return folder


@pytest.fixture
def opened(folder):
    return Opened.read(list_captures(folder)[0], HistoryReader(folder))


EXPERT_RULES = SimpleNamespace(running=lambda _: {"model": None, "rules": None})


def describe(opened, **query):
    examiner = Examiner(EXPERT_RULES, opened.path.parent.parent)
    return opened.describe(opened.alarm(None, None), Capture(capture="", **query), examiner)


def test_the_likely_part_leaves_out_what_came_before_the_fault_and_the_run_down(opened):
    assert describe(opened)["span"] == (4, 12)


def test_without_history_it_starts_at_the_alarm(opened, tmp_path):
    assert describe(Opened.read(opened.path, HistoryReader(tmp_path)))["span"] == (9, 12)


def test_a_window_with_no_shaft_angle_is_shown_against_hertz(opened):
    signal = describe(opened, window=15)["signal"]
    assert (signal["axis"], signal["lines"], signal["spectrum"]["x"][-1]) == ("Hz", [], RATE_HZ / 2)


def test_the_copy_holds_exactly_the_chosen_windows(opened, tmp_path):
    add_label(tmp_path / "m.csv", opened, "=Loose,  foot/../", 5, 8)
    [entry] = read_manifest(tmp_path / "m.csv")
    assert (entry.label, entry.speed_rpm, entry.path.parent) == ("=loose, foot/../", 1800, tmp_path)
    with open_recording(entry.path, Bench()) as recording:
        signal = np.hstack([block.signal for block in recording.blocks()])
    assert signal[0].tolist() == np.repeat([5, 6, 7, 8], 500).tolist()


@pytest.mark.parametrize(
    ("label", "first", "last", "reason"),
    [
        ("x", 5, 7, "at least 4"),
        ("x", 5, 99, "at least 4"),
        ("x", 10, 14, "one speed"),
        ("x", 0, 3, "clipped"),
    ],
)
def test_what_training_could_not_use_is_refused(opened, tmp_path, label, first, last, reason):
    with pytest.raises(UserError, match=reason):
        add_label(tmp_path / "m.csv", opened, label, first, last)
    assert not list(tmp_path.iterdir())


def test_a_part_can_be_labelled_again_once_its_row_is_gone(opened, tmp_path):
    manifest = tmp_path / "m.csv"
    add_label(manifest, opened, "unbalnce", 4, 12)
    with pytest.raises(UserError, match="already labelled 'unbalnce'"):
        add_label(manifest, opened, "unbalance", 9, 12)
    manifest.write_text("label;path\n", encoding="utf-8")
    add_label(manifest, opened, "unbalance", 4, 12)
    assert [entry.label for entry in read_manifest(manifest)] == ["unbalance"]


def test_each_bench_has_its_own_manifest_in_the_folder(tmp_path):
    names = ["pump", "Pump", "..", "a\\b", "a:b", "泵", "扇"]
    settings = build_settings({"page": {"manifest": "sets/{bench}.csv"}}, tmp_path / "bench.toml")
    paths = [settings.page.manifest_of(name, tmp_path) for name in names]
    assert paths[0] == tmp_path / "sets" / "pump.csv"
    assert {path.parent for path in paths} == {tmp_path / "sets"}
    assert len({path.name.lower() for path in paths}) == len(names)


@pytest.mark.parametrize(
    ("typed", "label"),
    [("Bearing, inner race", "bearing_inner"), ("Loose Foot", "loose_foot"), ("Rotor rub", "rotor rub")],
)
def test_a_label_is_known_however_it_is_spelt(typed, label):
    assert choose_label(typed, [*MEANINGFUL, "loose_foot"], new=False) == label


@pytest.mark.parametrize(("typed", "known"), [("offset 0.5 mm", "offset 5.0 mm"), ("gap 1,1", "gap 1")])
def test_a_label_with_another_number_is_not_taken_for_a_known_one(typed, known):
    assert choose_label(typed, [known], new=True) == typed


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        (" ", "1 to 64"),
        ("Unknown", "not 'unknown'"),
        ("a\0b", "1 to 64"),
        ("imbalance", "mean 'unbalance'"),
        ("Outer race", "mean 'bearing_outer'"),
    ],
)
def test_an_empty_or_doubtful_label_is_refused(typed, reason):
    with pytest.raises(UserError, match=reason):
        choose_label(typed, MEANINGFUL, new=False)
