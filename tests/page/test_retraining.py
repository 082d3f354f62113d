"""From a capture to a better model, on a real daemon."""

import contextlib
import shlex
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import rotorwatch
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.errors import UserError
from rotorwatch.models.modelfile import parse_model
from rotorwatch.service.cli import cli
from rotorwatch.service.monitor.capturefile import locate_capture, read_capture
from rotorwatch.service.offline.retraining import retrain
from rotorwatch.service.offline.workers import open_workers
from rotorwatch.service.page.evidence import Examiner
from support.browser import Tab, open_page
from support.commands import invoke
from support.daemon import Daemon, wait_for
from support.simulated import simulate
from support.web import Site

MACHINE = {"bearing": "6205", "rpm": 2940}
SOURCE = {"tach": False}
BENCH = """
bearing = "6205"
rpm = 2940
model = "first.model"
alarms = {on_delay_s = 1}
source = {kind = "simulator", tach = false, faults = [{fault = "bearing_outer"}]}
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """Its model knows a sound motor and unbalance, from files that need options which the bench lacks."""
    folder = tmp_path_factory.mktemp("retraining")
    for label in ("healthy", "unbalance"):
        _, block = simulate(4, label, bench=MACHINE, seed=1, **SOURCE)
        np.save(folder / f"{label}.npy", block.signal * 1000)
    manifest = folder / "earlier.csv"
    manifest.write_text("path,label\nhealthy.npy,healthy\nunbalance.npy,unbalance\n", encoding="utf-8")
    reading = {"scale": 0.001, "rate_hz": 25600, "rpm": 2940, "jobs": 1}
    rotorwatch.train(manifest, out=folder / "first.model", bearing="6205", **reading)
    rotorwatch.train(manifest, out=folder / "bare.model", **reading)
    with Daemon(folder, BENCH, storage="capture_after_s = 2", page="") as daemon:
        site = Site(daemon.page_url)
        [capture] = daemon.wait_for(
            lambda: [a["capture"] for a in daemon.heard("alarm") if a["kind"] == "fault"][:1]
        )
        wait_for(lambda: site.is_up() and site.get("/api/capture", capture=capture).json.get("complete"))
        yield SimpleNamespace(daemon=daemon, site=site, capture=capture, folder=folder)


def running(rig):
    return parse_model(rig.daemon.control.running(None)["model"])


def test_load_refuses_a_model_without_the_benchs_bearings(rig):
    with pytest.raises(UserError, match="without the bench's bearings"):
        invoke("load", rig.folder / "bare.model", rig.daemon.endpoint)


def test_the_pages_own_command_loads_a_model_that_still_names_the_other_faults(rig, browser):
    address = f"{rig.site.url}/#capture?name={rig.capture}"
    with contextlib.closing(open_page(browser, address, charts=False)) as page:
        tab = Tab(page)
        tab("form select").select_option(label="Bearing, outer race")
        tab.press("Add to training manifest")
        page.get_by_role("link", name="Next: retrain the model").click()
        expect(tab("#labelled")).to_contain_text("Bearing, outer race")
        program, *arguments = shlex.split(tab(".command").inner_text())
    assert program == "rotorwatch"
    printed = invoke(*arguments)

    model = running(rig)
    assert f"Now running model {model.hash[:12]}" in printed
    assert model.provenance.windows.keys() == {"healthy", "unbalance", "bearing_outer"}
    for label in ("healthy", "unbalance", "bearing_outer", "bearing_inner"):
        _, block = simulate(3, label, bench=MACHINE, seed=7, **SOURCE)
        assert rotorwatch.diagnose(block.signal, rate_hz=25600, rpm=2940, model=model)[-1]["verdict"] == label


def test_a_model_that_is_worse_is_not_loaded(rig):
    before = running(rig).hash
    mislabelled = rig.folder / "mislabelled.csv"
    rows = "unbalance.npy,misalignment,0.001,25600\n" * 3
    mislabelled.write_text(f"path,label,scale,rate_hz\n{rows}", encoding="utf-8")
    result = CliRunner().invoke(
        cli, ["retrain", str(mislabelled), "--endpoint", rig.daemon.endpoint, "--jobs", "1"]
    )
    assert result.exit_code == 1
    assert "worse on the earlier recordings of unbalance" in result.stdout
    assert running(rig).hash == before


def test_a_captures_model_is_found_in_the_data_folder_once_another_runs(rig, tmp_path):
    capture = read_capture(locate_capture(rig.daemon.data, rig.capture))
    bench, (window, memory, _) = capture.bench.model_copy(update={"model": None}), capture.steps[0]
    examiner = Examiner(SimpleNamespace(running=lambda _: {"model": None, "rules": None}), tmp_path)
    assert not examiner.examine(bench, capture.stream, capture.model, [window], memory).is_original
    shutil.copy(rig.folder / "first.model", tmp_path)
    assert examiner.examine(bench, capture.stream, capture.model, [window], memory).is_original


def test_losing_a_learned_operating_point_is_worse(rig):
    bench = Bench(bearing="6205", scale=0.001, rate_hz=25600, rpm=2940)
    coverage = [{"speed_rpm": [rpm, rpm], "usable": True} for rpm in (1500, 2900)]
    with open_workers(1, None) as workers:
        manifests = rig.folder / "none.csv", [rig.folder / "earlier.csv"]
        result = retrain(bench, None, None, *manifests, workers, coverage=coverage, insist=False)
    assert [loss.split(".")[0] for loss in result.losses] == ["It has no baseline at 1500 rpm"]
