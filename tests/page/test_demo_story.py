"""The demo in a real browser. The tests share one run, and follow its story in order."""

import contextlib
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.service.monitor.capturefile import read_capture
from support.browser import Tab, open_page
from support.commands import ROTORWATCH, invoke, json_lines
from support.daemon import wait_for
from support.web import Site

FAULT = "Bearing, inner race"


@pytest.fixture(scope="module")
def demo(tmp_path_factory, browser):
    folder = tmp_path_factory.mktemp("demo")
    log = folder / "log.txt"
    with log.open("wb") as errors:
        command = [ROTORWATCH, "demo", "--jsonl", "--seconds", "600"]
        process = psutil.Popen(
            command, stdout=subprocess.DEVNULL, stderr=errors, env=temporary_files_in(folder)
        )
        try:
            site = Site(wait_for(lambda: re.search(r"Live page: (\S+)\s", log.read_text("utf-8")))[1])
            wait_for(site.is_up)
            page = open_page(browser, site.url, viewport={"width": 1280, "height": 400})
            yield SimpleNamespace(process=process, site=site, page=page)
            assert page.errors == []
            page.close()
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()


def temporary_files_in(folder):
    """The demo is killed, so it cannot clean up after itself."""
    return os.environ | {"TMPDIR": str(folder)}


def alarm_row(page):
    return page.locator("#standing .alarm", has_text=FAULT)


def test_a_healthy_motor_is_calm(demo):
    expect(demo.page.locator("#headline .verdict.healthy")).to_have_text("Healthy")
    expect(demo.page.locator(".warning, .danger, .blind")).to_have_count(0)
    expect(demo.page.locator("#beliefs")).to_contain_text("Unassigned")
    Tab(demo.page).chart("Envelope spectrum")
    expect(demo.page.locator("#signal .annotation-text", has_text="BPFI")).to_be_visible()
    demo.page.evaluate("scrollTo(0, 0)")  # Charts out of view are not painted.


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://["},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_can_neither_read_nor_act(demo, headers):
    for path in ("/api/state", "/api/events", "/metrics", "/health"):
        assert demo.site.get(path, headers).status == 403
    assert demo.site.post("/api/shelve", headers, name="bearing_inner", seconds=600).status == 403


def test_a_form_cannot_act(demo):
    body = '{"name": "bearing_inner", "seconds": 600}'
    assert demo.site.send("POST", "/api/shelve", body, {"Content-Type": "text/plain"}).status == 415
    assert demo.site.get("/api/shelve", name="bearing_inner", seconds=600).status == 405


def test_a_fault_appears_with_its_reasons(demo):
    page = demo.page
    expect(page.locator("#headline .verdict")).to_have_text(FAULT)
    expect(page.locator("#why")).to_contain_text("inner-race line")
    expect(alarm_row(page)).to_contain_text("not acknowledged")
    expect(page).to_have_title(re.compile("new alarm"))
    expect(page.locator("#trends .key", has_text=FAULT)).to_be_visible()


def test_its_alarm_is_acknowledged(demo):
    alarm_row(demo.page).get_by_role("button", name="Acknowledge").click()
    expect(demo.page.locator("#log")).to_contain_text(f"{FAULT} · acknowledged")
    assert ("bearing_inner", "acknowledged") in [
        (e["name"], e["change"]) for e in demo.site.get("/api/events").json
    ]


def test_its_capture_opens_and_downloads(demo, tmp_path):
    page = demo.page
    page.locator("#log .alarm", has_text=FAULT).get_by_role("link", name="Capture").last.click()
    expect(page.locator("#about h1")).to_contain_text(FAULT)
    Tab(page).chart("seconds from the alarm")
    expect(page.locator("#whole .annotation-text", has_text="Healthy")).to_be_visible()
    expect(page.locator("#about")).not_to_contain_text("not in this capture yet")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "capture.npz")
    assert "bearing_inner" in [alarm["name"] for alarm in read_capture(tmp_path / "capture.npz").alarms]


def test_the_shaded_part_holds_only_the_fault(demo):
    page = demo.page
    page.get_by_label("Label", exact=True).select_option("bearing_inner")
    page.get_by_role("button", name="Add to training manifest").click()
    expect(page.locator(".listed")).to_contain_text(FAULT)
    [entry] = read_manifest(Path(demo.site.get("/api/labels").json["path"]))
    diagnoses = json_lines(invoke("replay", entry.path, "--bearing", "6205", "--jsonl"), "diagnosis")
    assert {diagnosis["verdict"] for diagnosis in diagnoses} == {"bearing_inner"}


def test_the_page_goes_stale_when_the_daemon_is_killed(demo):
    page = demo.page
    page.get_by_role("link", name="Bench", exact=True).click()
    expect(page.locator("#beliefs progress").first).to_be_visible()
    demo.process.kill()
    expect(page.get_by_role("alert")).to_contain_text("No connection to the daemon since")
    expect(page.locator("#headline .blind .verdict")).to_have_text("Not known")
    expect(page.locator("#beliefs progress, #standing button")).to_have_count(0)
    expect(page).to_have_title(re.compile("No connection"))
