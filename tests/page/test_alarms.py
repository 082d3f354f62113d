"""Standing alarms, the log and captures."""

import os
import re
import time

from playwright.sync_api import expect

from rotorwatch.service.monitor.capturefile import locate_capture
from support.daemon import wait_for
from support.diagnoses import sensor

DEAD = [sensor("drive end"), sensor("fan end", "flat")]


def report(hub, bench, times):
    """A source that keeps dropping out."""
    for active in [True, False] * times:
        hub.keeping(
            lambda keeper, active=active: keeper.report(bench, "storage", active, "full", time.time())
        )


def test_an_acknowledged_alarm_keeps_its_start_and_opens_its_own_capture(tab, hub, bench):
    hub.feed(bench, 3, "unknown", ago_s=60, departure=1.5, severity="warning", health_index=0.6)
    hub.feed(bench, 9, "bearing_outer", belief=0.95, departure=1.5, severity="danger", health_index=1.2)
    tab.open("bench", name=bench)
    row = tab("#standing .alarm", "Bearing, outer race")
    tab.press("Acknowledge", row)
    expect(row).to_contain_text(re.compile(r"raised .*\d\d:\d\d, acknowledged"))
    row.get_by_role("link", name="Capture").click()
    expect(tab("#about")).to_contain_text(re.compile("Bearing, outer race.*Danger: "))


def test_a_capture_that_was_cut_short_says_so(tab, hub, bench):
    [alarm] = hub.feed(bench, 3, "unbalance")
    path = wait_for(lambda: locate_capture(hub.settings.storage.folder, alarm["capture"]))
    tab.open("capture", name=alarm["capture"])
    expect(tab("#about")).to_contain_text("not in this capture yet")
    os.utime(path, (time.time() - 60,) * 2)
    tab.refresh()
    expect(tab("#about")).to_contain_text("cut short")


def test_the_log_filters_and_back_returns_to_its_place(tab, hub, bench):
    hub.feed(bench, 8, "unbalance")
    hub.feed(bench, 8)
    report(hub, bench, 8)
    tab.open("bench", name=bench)
    expect(tab("#log .alarm", "Storage")).to_have_count(15)
    tab.press("Motor")
    expect(tab("#log .alarm", "Unbalance")).to_have_count(2)
    tab.press("All")
    tab.press("Older")
    cleared = tab("#log .alarm", "Unbalance · cleared")
    cleared.get_by_role("link", name="Capture").click()
    expect(tab("#about h1")).to_contain_text("Unbalance")
    tab.page.go_back()
    expect(cleared).to_be_in_viewport()


def test_a_shelf_is_within_the_limit_shows_its_length_and_runs_out(tab, hub, bench):
    hub.feed(bench, 4, "unbalance", quality="degraded", sensors=DEAD)
    tab.open("bench", name=bench)
    row = tab("#standing .alarm", "Sensor fan end")
    expect(row).to_contain_text("Check the cable")
    tab.press("Shelve", tab("#standing .alarm").first)
    expect(tab("dialog button")).to_have_text(["15 minutes", "1 hour", "2 h", "Cancel"])
    tab.press("1 hour")
    expect(tab("#standing .alarm").last.get_by_role("button", name="Unshelve")).to_be_focused()
    expect(tab("#log")).to_contain_text("shelved for 1 h")
    hub.keeping(lambda keeper: keeper.tick(time.time() + 3601))
    tab.refresh()
    expect(tab("#log .alarm").first).to_contain_text("shelf ran out")
    hub.feed(bench, 8, "unbalance")
    tab.refresh()
    expect(row).to_contain_text(re.compile("^Cleared.*While it stood: The signal is constant"))


def test_the_second_half_of_a_double_click_does_nothing(tab, hub, bench):
    for alarm in hub.feed(bench, 4, "unbalance", quality="degraded", sensors=DEAD):
        hub.shelve(bench, alarm["name"], 600)
    tab.open("bench", name=bench)
    buttons = tab.page.get_by_role("button", name="Unshelve")
    buttons.last.click()
    expect(buttons).to_have_count(1)
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    buttons.dispatch_event("click", {"detail": 2})
    tab.refresh()
    assert [alarm["state"] for alarm in hub.keeping(lambda keeper: keeper.standing(bench))].count(
        "shelved"
    ) == 1
    expect(tab("dialog")).to_be_hidden()


def test_a_person_can_clear_a_fault_alarm(tab, hub, bench):
    hub.feed(bench, 4, "unbalance")
    tab.open("bench", name=bench)
    tab.press("Clear")
    tab.press("Clear it")
    expect(tab("#log .alarm").first).to_contain_text("Unbalance · dismissed")
