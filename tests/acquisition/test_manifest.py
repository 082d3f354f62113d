from concurrent.futures import ThreadPoolExecutor

import pytest

from rotorwatch.acquisition.manifest import append_entry, read_manifest
from rotorwatch.acquisition.sheet import is_sheet
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.errors import UserError

CLEAN = """path,label,group,speed_rpm,scale,load
runs/a.wav,healthy,A,1796,0.5,0
b.wav,bearing_inner,A,1772.5,,1
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return tmp_path / "m.csv"

    return save


def meaning(entries):
    return [(entry.path, entry.label, entry.group, entry.options, entry.columns["load"]) for entry in entries]


def test_a_row_sets_its_own_values_over_the_benchs(saved):
    first, second = read_manifest(path := saved(CLEAN))
    bench = Bench(rpm=1000, scale=2, ppr=4)
    assert (first.path, first.speed_rpm) == (path.parent / "runs" / "a.wav", 1796)
    assert [(b.rpm, b.scale, b.ppr) for b in (first.apply(bench), second.apply(bench))] == [
        (1796, 0.5, 4),
        (1772.5, 2, 4),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Bench 3,,,\n\n" + CLEAN.replace("\n", ",,\n") + ",,,\n\nTotal,,,3568.5,,1\n",
        CLEAN.replace("path,label,group,speed_rpm", "Path ,LABEL,Group,Speed (RPM)"),
        CLEAN.replace("healthy", " Healthy").replace("bearing_inner,A", "Bearing Inner,a "),
        CLEAN.replace("healthy", "\uff48ealthy."),
        CLEAN.replace("runs/", "runs\\").replace(",1\n", ",1.0\n").replace("1772.5", '"1,772.5"'),
    ],
)
def test_spreadsheets_forms_mean_the_same(saved, text):
    assert meaning(read_manifest(saved(text))) == meaning(read_manifest(saved(CLEAN)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("path,label\n", "no recordings"),
        (CLEAN.replace("label", "class"), "path and label"),
        (CLEAN.replace("load", "Label"), "2 columns are named"),
        (CLEAN.replace("1796", '"1,796"'), "line 2.*ambiguous"),
        (CLEAN.replace("1796", "1.796"), "line 2.*ambiguous"),
        (CLEAN.replace("1796", "fast"), "line 2.*not a number"),
        (CLEAN.replace("0.5", "-1"), "line 2.*scale"),
        (CLEAN.replace("0.5", "0,5"), "line 2.*7 cells"),
        (CLEAN.replace("healthy", '"healthy'), "quote"),
        (CLEAN.replace("healthy", "\x1b[31mhealthy"), "line 2.*control character"),
        (CLEAN.replace("b.wav", ""), "line 3.*names no file"),
    ],
)
def test_mistakes_are_named(saved, text, cause):
    with pytest.raises(UserError, match=cause):
        read_manifest(saved(text))


def test_a_manifest_with_a_column_named_twice_is_not_taken_for_a_recording(saved):
    assert is_sheet(saved(CLEAN.replace("load", "Label")))
    assert not is_sheet(saved("time,x,label\n0,0.1,1\n"))


def test_another_encoding_is_refused_with_the_remedy(saved):
    with pytest.raises(UserError, match="CSV UTF-8"):
        read_manifest(saved(CLEAN.replace("A", "Ä"), "cp1252"))


def test_appending_keeps_the_sheet_and_adds_columns(saved):
    path = saved("Bench 3\nPath;Label\na.wav;healthy\n")
    append_entry(path, {"path": "b.npz", "label": "=1+1", "note": "größer; lauter"})
    assert (
        path.read_text("utf-8-sig")
        == 'Bench 3\nPath;Label;note\na.wav;healthy;\nb.npz;\'=1+1;"größer; lauter"\n'
    )
    assert read_manifest(path)[1].label == "=1+1"


def test_a_row_that_would_not_read_back_is_not_added(saved):
    with pytest.raises(UserError, match="not a number"):
        append_entry(path := saved(CLEAN), {"path": "c.npz", "label": "x", "speed_rpm": "fast"})
    assert path.read_text("utf-8") == CLEAN


def test_appends_at_once_lose_nothing(tmp_path):
    path = tmp_path / "new" / "m.csv"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: append_entry(path, {"path": f"{n}.npz", "label": "healthy"}), range(12)))
    assert sorted(int(entry.path.stem) for entry in read_manifest(path)) == list(range(12))
