"""One real daemon through a working day: motors come and go, and so do its files."""

import html
import json
import re
import shutil
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from rotorwatch.configs.errors import UserError
from rotorwatch.service.cli import cli
from rotorwatch.service.client import Subscriber
from rotorwatch.service.monitor.history import HistoryReader
from support.commands import invoke
from support.daemon import Daemon, wait_for

ROOT = Path(__file__).resolve().parents[2]
OUTER = "bearing_outer"
FAULTY_S = 20
BENCH = f"""
rpm = 3000
bearing = "6205"
rules = "mine.toml"
[source]
kind = "simulator"
rate_hz = 12000
tach = false
faults = [{{ fault = "{OUTER}", end_s = {FAULTY_S} }}]
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    invoke("rules", "--copy", folder / "mine.toml")
    with Daemon(folder, BENCH, storage="max_mb = 16") as daemon:
        daemon.wait_for_diagnoses()
        yield daemon


def active(daemon, name):
    return next((a for a in daemon.control.status()[0]["alarms"] if a["name"] == name and a["active"]), None)


def storage_alarm(daemon):
    """Its detail, once it is raised and diagnosis has gone on. It is then acknowledged."""
    alarm = daemon.wait_for(lambda: active(daemon, "storage"))
    daemon.wait_for_diagnoses()
    daemon.control.acknowledge(None, "storage")
    return alarm["detail"]


def stop(daemon):
    daemon.control.stop()
    assert daemon.wait_for_exit() == 0


def test_three_motors_in_turn(daemon):
    def end():
        result = CliRunner().invoke(cli, ["motor", daemon.endpoint, "--end", "--json"])
        return result.exit_code, json.loads(result.stdout)["result"]

    results = []
    for serial in ("bad 1", "<bad>/2"):
        assert "under test" in invoke("motor", daemon.endpoint, "--start", serial)
        assert daemon.wait_for(lambda: active(daemon, OUTER))["serial"] == serial
        results.append(end())
    daemon.wait_for(lambda: daemon.heard("diagnosis")[-1]["first_sample"] > FAULTY_S * 12_000)
    daemon.control.start_motor(None, "good")
    daemon.wait_for(lambda: daemon.control.motor(None)["findings"]["judged_s"] > 6)
    assert daemon.heard("diagnosis")[-1]["serial"] == daemon.heard("status")[-1]["serial"] == "good"
    assert [*results, end()] == [(1, "fail"), (1, "fail"), (0, "pass")]
    assert daemon.control.status()[0]["last_motor"] == {"id": 3, "serial": "good", "result": "pass"}

    reader = HistoryReader(daemon.data)
    good, *bad = reader.motors()
    for record in bad:
        events = [event for event in reader.motor_events(record) if event["name"] == OUTER]
        assert (events[0]["change"], events[-1]["change"]) == ("raised", "cleared")
        assert {event["serial"] for event in events} == {record["serial"]}
    assert reader.motor_events(good) == []
    assert len(reader.motor_waterfall(good).time) >= 3
    for record in (good, *bad):
        page = daemon.file.with_name(f"{record['id']}.html")
        invoke("report", "--folder", daemon.data, "--serial", record["serial"], "--out", page)
        text = page.read_text(encoding="utf-8")
        assert html.escape(record["serial"]) in text
        assert "<bad>" not in text
        assert all(html.escape(other["serial"]) not in text for other in bad if other != record)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--end"], "no motor to end"), (["--start", " "], "1 to 100"), (["--start", "a\nb"], "one line")],
)
def test_a_mistaken_change_of_motor_is_refused(daemon, options, message):
    with pytest.raises(UserError, match=message):
        invoke("motor", daemon.endpoint, *options)


def test_the_documented_interlock_fails_safe(daemon):
    example, permits, done = {}, [], threading.Event()
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text("utf-8"), re.S)[1], example)

    def permit(may_run):
        permits.append(may_run)
        if done.is_set() and may_run:
            raise InterruptedError

    def run():
        with suppress(InterruptedError):
            example["interlock"](permit, daemon.endpoint)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    for name in ("hub", "acquisition bench"):
        wait_for(lambda: permits and permits[-1])
        (process := daemon.children()[name]).suspend()
        wait_for(lambda: not permits[-1])
        process.resume()
    done.set()
    thread.join(60)
    assert (permits[0], *permits[-2:]) == (False, True, False)


def test_a_loaded_model_outlasts_new_rules_and_a_damaged_alarm_state(daemon):
    model_hash = invoke("load", ROOT / "tests/stored/v1/default.model", daemon.endpoint).split()[-1]
    stop(daemon)
    with daemon.file.with_name("mine.toml").open("a", encoding="utf-8") as file:
        file.write("# A comment.\n")
    with closing(sqlite3.connect(daemon.data / "history.sqlite")) as connection, connection:
        connection.execute("UPDATE benches SET state = x'c1' || substr(state, 2)")
    assert "history.sqlite" in storage_alarm(daemon.start())
    assert daemon.wait_for(lambda: daemon.control.status()[0]["model"]).startswith(model_hash)


def test_a_data_folder_that_is_deleted_is_made_and_locked_again(daemon):
    if sys.platform == "win32":
        with pytest.raises(PermissionError):  # Windows itself guards a file that is open.
            (daemon.data / "history.sqlite").unlink()
        return
    daemon.data.rename(daemon.data.with_name("gone"))
    wait_for(lambda: list(daemon.data.glob("loaded-*.model")))
    daemon.wait_for(lambda: "deleted or emptied" in (active(daemon, "storage") or {}).get("detail", ""))
    with pytest.raises(UserError, match="Another daemon"):
        invoke("run", daemon.file)
    assert HistoryReader(daemon.data).events()
    (hub := daemon.children()["hub"]).suspend()
    daemon.data.rename(daemon.data.with_name("gone again"))
    hub.kill()
    daemon.wait_for(lambda: "alarms are lost" in (active(daemon, "storage") or {}).get("detail", ""))


def test_an_empty_loaded_model_is_an_alarm_and_ids_never_repeat_in_a_new_folder(daemon):
    last_id = daemon.control.status()[0]["last_alarm_id"]
    stop(daemon)
    loaded = next(daemon.data.parent.glob("*/loaded-*.model"))
    model = daemon.data / loaded.name
    shutil.rmtree(daemon.data)
    daemon.data.mkdir()
    model.touch()
    detail = storage_alarm(daemon.start())
    assert model.name in detail
    assert "The expert rules run" in detail
    assert list(daemon.data.glob(f"damaged/*/{model.name}"))
    for resumed_after in (1, last_id):
        with Subscriber(daemon.endpoint, types=["alarm"], after_alarm_id=resumed_after, silence_s=30) as late:
            assert late.receive(30) == daemon.control.events()[0]
