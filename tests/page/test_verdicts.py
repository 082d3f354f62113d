"""What tiles and headlines say, and how the page finds its way back."""

import contextlib
import re
import time

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, open_page
from support.diagnoses import sensor

EIGHT = [
    sensor(f"{end} {direction}", velocity_mm_s=12.3, zone="D")
    for end in ("Drive end bearing", "Non-drive end bearing")
    for direction in ("horizontal", "vertical", "axial", "foot")
]


def test_no_fault_found_says_what_was_not_checked_and_never_looks_healthy(tab, hub, bench):
    other = next(hub.unused)
    hub.feed(bench, 1, "unknown", unchecked=["change, with no baseline"], checked=["bearing_outer"])
    hub.feed(other, 1)
    tab.open("")
    clean, healthy = (tab(f'.tile:has(h2[title="{name}"])') for name in (bench, other))
    expect(clean).to_contain_text("No fault foundNot checked: change, with no baseline")
    expect(healthy).to_contain_text("Healthy")
    colours = [
        tile.locator(".verdict").evaluate("e => getComputedStyle(e).color") for tile in (clean, healthy)
    ]
    assert colours[0] != colours[1]
    clean.click()
    expect(tab("#headline")).to_contain_text("No fault foundNot checked: change, with no baseline")
    expect(tab("#beliefs")).to_contain_text("UnbalanceNot checked")


def test_tile_and_headline_say_what_where_and_how_bad(tab, hub, bench):
    hub.start_motor(bench, "<b>SN 7</b>")
    reasons = ["outer-race line at 107 Hz, depth -1 dB"]
    hub.feed(bench, 1, "bearing_outer", part="DE", sensor="fan end", severity="danger", reasons=reasons)
    said = "<b>SN 7</b>Bearing, outer raceSeverity: dangerAt DE, sensor fan end"
    tab.open("")
    expect(tab(f'.tile:has(h2[title="{bench}"])')).to_contain_text(said)
    tab.open("bench", name=bench)
    expect(tab("#headline")).to_contain_text(said)
    expect(tab("#why")).to_contain_text("Depth is a line's height over")


def test_a_tile_is_not_healthy_while_its_signal_is_in_alarm(tab, hub, bench):
    hub.feed(bench, 4, "unknown", quality="flat", severity=None, sensors=[sensor(status="flat")])
    hub.feed(bench, 1, sensors=[sensor()])
    tab.open("")
    tile = tab(f'.tile.blind:has(h2[title="{bench}"])')
    expect(tile).to_contain_text("though the last window was clean")
    expect(tile.locator(".verdict")).to_have_text("No usable signal")


@pytest.mark.parametrize("width", [1280, PHONE["viewport"]["width"]])
def test_eight_named_sensors_fit_and_the_loudest_is_named(tab, hub, bench, width):
    loudest = EIGHT[5] | {"velocity_mm_s": 14.0}
    hub.feed(bench, 1, "unknown", severity="warning", sensors=[*EIGHT[:5], loudest, *EIGHT[6:]])
    tab.page.set_viewport_size(tab.page.viewport_size | {"width": width})
    tab.open("bench", name=bench)
    expect(tab("#sensors .badge")).to_have_count(8)
    expect(tab("#headline")).to_contain_text(f"High vibrationSeverity: warningAt sensor {loudest['name']}")
    assert tab("#sensors .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert tab("#sensors .badge").first.bounding_box()["height"] < 30
    assert tab.page.evaluate("document.documentElement.scrollWidth") == width


def test_an_address_keeps_its_bench_and_a_reload_its_span_and_channel(browser, hub, bench):
    hub.feed(bench, 1)
    address = f"{hub.url}/?from=x#bench?name={bench}"
    with contextlib.closing(open_page(browser, address, charts=False)) as page:
        expect(page.locator("#headline h1")).to_have_text(bench)
        buttons = [
            page.get_by_role("button", name="Week"),
            page.locator("#signal").get_by_role("button", name="fan end"),
        ]
        for button in buttons:
            button.click()
        page.reload()
        for button in buttons:
            expect(button).to_have_attribute("aria-pressed", "true")


def test_motors_start_and_end_and_are_listed(tab, hub, bench):
    tab.open("bench", name=bench)
    tab.press("Start a motor")
    tab.page.get_by_label("Serial number").fill("<i>A/1</i>")
    tab.page.keyboard.press("Enter")
    expect(tab("#headline h1")).to_have_text(f"{bench} · <i>A/1</i>")
    hub.feed(bench, 8, "unbalance", every_s=0)
    fed = time.time()
    tab.refresh()
    belief = tab.chart("Belief")
    belief.until("plot.layout.shapes.length === 1")  # The motor's start.
    expect(belief.read(fed)).to_contain_text("windows, <i>A/1</i>")
    expect(tab("#log .alarm").first).to_contain_text("· <i>A/1</i>")
    tab.press("End this motor")
    tab.press("End")
    expect(tab("#tools")).to_contain_text("Last motor: <i>A/1</i> Fail")
    tab.page.get_by_role("link", name="Past motors").click()
    expect(tab("#motors .alarm")).to_have_text(re.compile("^Fail<i>A/1</i>.*nbalance"))
    with tab.page.expect_popup() as opened:
        tab.page.get_by_role("link", name="Report").click()
    with contextlib.closing(opened.value) as report:
        expect(report.locator("h1")).to_have_text("Motor <i>A/1</i>")
        expect(report.locator(".banner.bad")).to_be_visible()
        expect(report.locator("figure .main-svg").first).to_be_visible()
        expect(report.locator(".key").first).to_have_text("drive endfan end")


def test_growth_and_coverage_show_and_the_baseline_is_accepted_or_reset(tab, hub, bench):
    growth = {"since": None, "for_s": 7200, "per_hour": 0.05, "left_s": [18_000, 36_000]}
    hub.feed(bench, 1, "unknown", severity="watch", health_index=0.3, growth=growth)
    point = {"speed_rpm": [1790, 1810], "load": None, "seconds": 12, "usable": True, "fixed": False}
    hub.more[bench] = {"baseline": {"state": "learned", "points": 1}, "coverage": [point]}
    tab.open("bench", name=bench)
    expect(tab("#headline")).to_contain_text(
        re.compile("Unnamed sign.*began 2 h of running ago.*in 5 h to 10 h")
    )
    top = tab("#tools").evaluate("tools => tools.offsetTop")
    hub.feed(bench, 1, "unknown", severity="watch", health_index=0.3)
    tab.refresh()
    expect(tab("#headline")).not_to_contain_text("began")
    assert tab("#tools").evaluate("tools => tools.offsetTop") == pytest.approx(top, abs=1), (
        "buttons hold still"
    )
    expect(tab("#baseline tbody")).to_have_text("1790 to 1810any12 sIn use")
    tab.press("Accept")
    tab.press("The motor is sound")
    expect(tab("#baseline")).to_contain_text("vouched for")
    tab.press("Reset")
    tab.press("Start afresh")
    expect(tab("#baseline tbody")).to_have_count(0)
