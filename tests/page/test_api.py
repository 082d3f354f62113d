"""A daemon with a token, keys and awkward names: its JSON API, and its page in a real browser."""

import contextlib
import dataclasses
import shlex
import socket
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.configs.channels import accelerometers
from rotorwatch.configs.errors import UserError
from rotorwatch.configs.load import build_settings
from rotorwatch.service.keys import make_keys
from rotorwatch.service.page.command import quote_for_windows
from support.browser import PHONE, open_page
from support.commands import invoke
from support.daemon import Daemon, wait_for
from support.simulated import simulate
from support.web import Site

TOKEN = "a-token-for-this-test"
ODD = '<img src=x> "Süd" & ..'
CHANNEL = "<b>de<br>%{y} &amp;"
BENCHES = f"""
bearing = "6205"
rpm = 2940
alarms = {{on_delay_s = 0.5}}
[[bench]]
name = "pump"
controller = true
source = {{kind = "simulator", rate_hz = 12800, faults = [{{fault = "bearing_outer"}}]}}
[[bench]]
name = '{ODD}'
alarms = {{on_delay_s = 60}}
source = {{kind = "replay", files = ["odd.npz"]}}
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """`pump` runs with an alarm. The other bench has ended, so it is stale."""
    folder = tmp_path_factory.mktemp("rig")
    stream, block = simulate(1.5)
    write_recording(
        folder / "odd.npz", block.signal, dataclasses.replace(stream, channels=accelerometers(CHANNEL))
    )
    [key] = make_keys(folder / "Ann's keys", ["test"])
    page = f'token = "{TOKEN}"\nnames = ["bench.example"]'
    with Daemon(
        folder, BENCHES, daemon='keys = "Ann\'s keys"', storage="capture_after_s = 1", page=page, key=key
    ) as daemon:
        site = Site(daemon.page_url, TOKEN)
        daemon.wait_for(lambda: site.is_up() and daemon.heard("alarm"))
        daemon.wait_for(lambda: [status["stale"] for status in daemon.control.status()] == [False, True])
        capture = daemon.heard("alarm")[0]["capture"]
        wait_for(lambda: site.get("/api/capture", capture=capture).json.get("complete"))
        yield SimpleNamespace(daemon=daemon, site=site, capture=capture)
        assert TOKEN not in daemon.log
        assert "Traceback" not in daemon.log


@contextlib.contextmanager
def signed_in(browser, rig, **options):
    with contextlib.closing(
        open_page(browser, f"{rig.site.url}/#token={TOKEN}", charts=False, **options)
    ) as page:
        expect(page.locator(".tile")).to_have_count(2)
        yield page
        assert page.errors == []


def metrics(site):
    families = text_string_to_metric_families(site.get("/metrics").body.decode())
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.parametrize(
    "page", [{"host": "0.0.0.0"}, {"names": ["bench.example"]}, {"token": "s3cret"}, {"token": 12345}]
)
def test_an_open_page_needs_a_good_token(page):
    with pytest.raises(UserError, match="token_urlsafe") as refusal:
        build_settings({"page": page})
    assert str(page.get("token", TOKEN)) not in str(refusal.value)


def test_no_data_without_the_token(rig):
    for stranger in (Site(rig.site.url), Site(rig.site.url, TOKEN[:-1])):
        for path in (
            "state",
            "events",
            "trend",
            "signal",
            "capture",
            "download",
            "labels",
            "motors",
            "waterfall",
            "report",
        ):
            assert stranger.get(f"/api/{path}", token=TOKEN).status == 401
        assert stranger.get("/metrics").status == stranger.get("/health").status == 401
        for path in (
            "acknowledge",
            "shelve",
            "unshelve",
            "clear",
            "label",
            "unlabel",
            "sample",
            "end_motor",
            "tell",
            "accept",
        ):
            assert stranger.post(f"/api/{path}", bench="pump", name="bearing_outer").status == 401
        assert stranger.post("/api/session", token="ü").status == 401


@pytest.mark.parametrize(
    ("host", "status"), [("Bench.example:80", 200), ("[::1]:80", 200), ("rebound.example", 403)]
)
def test_only_our_names_are_served(rig, host, status):
    assert rig.site.get("/api/state", {"Host": host}).status == status


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("/api/trend", 404),
        ("/api/trend?bench=fan", 404),
        ("/api/trend?bench=pump&seconds=nan", 400),
        ("/api/trend?bench=pump&seconds=0", 400),
        ("/api/trend?bench=pump&points=1000000", 400),
        ("/api/trend?bench=%ff", 400),
        ("/api/events?limt=5", 400),
        ("/api/signal?bench=pump&channel=1", 400),
        ("/api/download?capture=../history.sqlite", 404),
        ("/api/capture?capture=00000099-gone.npz", 404),
        ("/../server.py", 404),
        ("/%2e%2e%2fserver.py", 404),
    ],
)
def test_bad_requests_get_a_reason(rig, target, status):
    reply = rig.site.send("GET", target)
    assert reply.status == status
    assert reply.json["error"]


@pytest.mark.parametrize(
    "body", [b"", b"[" * 4000, b'{"name": "\xff"}', b'{"bench": "pump", "name": "nonsense"}'], ids=len
)
def test_bad_bodies_get_a_reason(rig, body):
    reply = rig.site.send("POST", "/api/acknowledge", body, {"Content-Type": "application/json"})
    assert reply.status == 400
    assert reply.json["error"]


def test_the_envelope_peaks_on_the_marked_line(rig):
    signal = rig.site.get("/api/signal", bench="pump").json
    [outer] = [line["order"] for line in signal["lines"] if (line["name"], line["harmonic"]) == ("BPFO", 1)]
    assert signal["envelope"]["x"][np.argmax(signal["envelope"]["y"])] == pytest.approx(outer, abs=0.1)


def test_the_controller_tells_the_load(rig):
    def load():
        assert rig.site.post("/api/tell", bench="pump", load=42.5).status == 200
        return rig.site.get("/api/state").json["benches"][0]["diagnosis"]["load"]

    assert wait_for(load) == 42.5
    assert "controller" in rig.site.post("/api/tell", bench=ODD, speed_rpm=1000).json["error"]


def test_the_retrain_command_reaches_an_awkward_bench_with_the_key(rig):
    command = rig.site.get("/api/labels", bench=ODD).json["command"]
    _, *arguments = shlex.split(command.replace("\\", "\\\\"))  # No Windows shell escapes with these.
    assert arguments[3:6] == ["--bench", "+1", "--key"]
    with pytest.raises(UserError, match="Nothing is labelled"):  # Only the daemon knows that it has none.
        invoke(*arguments, "--jobs", 1)


@pytest.mark.parametrize(
    ("path", "word"),
    [
        (r"C:\Ann's R&D (old)\server.key", r'''"C:\Ann's R&D (old)\server.key"'''),
        (r"C:\$Ann's\server.key", r"'C:\$Ann''s\server.key' # Run this in PowerShell"),
        (r"C:\%TEMP%\server.key", r"'C:\%TEMP%\server.key' # Run this in PowerShell"),
    ],
)
def test_no_windows_shell_expands_the_keys_path(path, word):
    assert quote_for_windows(path) == word


def test_a_report_that_cannot_be_written_says_why(rig):
    reply = rig.site.get("/api/report", bench=ODD, end=3600)
    assert (reply.status, f"{ODD} holds nothing" in reply.json["error"]) == (400, True)


def test_a_stale_bench_has_no_beliefs_and_fails_the_health_check(rig):
    values = metrics(rig.site)
    assert values["rotorwatch_belief", "pump", "bearing_outer"] > 0.5
    assert values["rotorwatch_alarms_active", "pump"] == 1
    assert values["rotorwatch_stale", ODD] == 1
    assert ("rotorwatch_belief", ODD, "healthy") not in values
    health = rig.site.get("/health")
    assert health.status == rig.site.send("HEAD", "/health").status == 503
    assert [problem.startswith(ODD) for problem in health.json["problems"]] == [True]


def test_a_browser_that_stops_reading_holds_nobody_up(rig):
    with contextlib.ExitStack() as stack:
        for target in ["/plotly.min.js", f"/api/download?capture={rig.capture}"] * 8:
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", rig.daemon.port + 3)))
            stalled.sendall(
                f"GET {target} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
            )
        rig.daemon.listen()
        rig.daemon.wait_for_diagnoses(2)
        assert rig.site.get("/api/trend", bench="pump", seconds=120).json["time"]
        assert rig.site.get("/api/state").json["benches"][0]["status"]["dropped"] == 0


def test_the_form_signs_in(rig, browser):
    with contextlib.closing(open_page(browser, f"{rig.site.url}/#token=outdated", charts=False)) as page:
        expect(page.locator("form")).to_contain_text("The token in the address is wrong")
        expect(page.locator("header .clock")).to_have_text("Not signed in")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("form")).to_contain_text("missing or wrong")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".tile")).to_have_count(2)
        assert TOKEN not in page.url + str(page.context.cookies())
        assert page.evaluate("document.cookie") == ""


def test_names_stay_text_and_the_token_leaves_the_address(rig, browser):
    with signed_in(browser, rig) as page:
        assert TOKEN not in page.url
        page.locator(".tile.blind", has_text=ODD).click()
        expect(page.locator("#headline h1")).to_have_text(ODD)
        expect(page.locator("#headline .verdict")).to_have_text("No data")
        expect(page.locator("#trends h3").first).to_be_attached()
        expect(page.locator("#signal h2")).to_contain_text("not current")
        expect(page.locator("main img, main b")).to_have_count(0)


def test_shelving_on_a_phone(rig, browser):
    with signed_in(browser, rig, **PHONE) as page:
        page.get_by_role("button", name="Shelve").tap()
        page.get_by_role("button", name="1 hour").tap()
        expect(page.locator("#standing")).to_contain_text("still present, shelved until")
        [alarm] = rig.daemon.control.status()[0]["alarms"]
        assert alarm["shelved_until"] - alarm["time"] == pytest.approx(3600)
        expect(page.locator(".tile").first).to_contain_text("Bearing, outer race")
        page.get_by_role("button", name="Unshelve").tap()
        expect(page.locator("#standing")).to_contain_text("not acknowledged")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_a_hung_hub_shows_everywhere_and_the_page_recovers(rig, browser):
    with signed_in(browser, rig) as page:
        hub = rig.daemon.children()["hub"]
        hub.suspend()
        try:
            down = {("rotorwatch_up",): 0, ("rotorwatch_stale", "pump"): 1, ("rotorwatch_stale", ODD): 1}
            wait_for(lambda: metrics(rig.site) == down)
            expect(page.locator(".tile.blind .verdict")).to_have_text(["Not known"] * 2)
            expect(page.get_by_role("alert")).to_contain_text("No connection")
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                hub.resume()
        expect(page.locator("#lost")).to_be_empty()
        expect(page.locator(".tile").first).to_contain_text("rpm")
