"""The trends and the waterfall."""

import re
import time

import pytest
from playwright.sync_api import expect

from support.diagnoses import sensor

STOPPED = {"state": "stopped", "quality": "stopped", "severity": None, "speed_rpm": 0.0}


def test_stops_are_gaps_and_no_recovery(tab, hub, bench):
    for ago_s in (3000, 2000, 1000):
        hub.feed(bench, 10, "bearing_outer", ago_s=ago_s + 400, every_s=10)
        hub.feed(bench, 10, "unknown", ago_s=ago_s + 300, every_s=10, **STOPPED)
    tab.open("bench", name=bench, span=7200)
    beliefs = tab.chart("Belief").until("plot.data.at(-1).y")
    assert set(beliefs) == {0.8, None}
    assert 0 in tab.chart("Speed").until("plot.data.at(-1).y")


def test_a_lost_tach_is_no_speed(tab, hub, bench):
    hub.feed(bench, 4, ago_s=20)
    hub.feed(bench, 4, "unknown", quality="tach_lost", severity=None, speed_rpm=0.0)
    tab.open("bench", name=bench)
    expect(tab("#headline .facts")).to_contain_text("StateNot knownSpeed, tachNot known")
    assert set(tab.chart("Speed").until("plot.data.at(-1).y")) == {1800, None}


def test_trends_zoom_together_keep_the_zoom_and_reach_single_windows(tab, hub, bench):
    now = time.time()
    hub.keeping(lambda keeper: keeper.change_motor(bench, "<b>%{x}", now - 600))
    hub.feed(bench, 60, ago_s=400, health_index=0.2)
    tab.open("bench", name=bench, span=900)
    expect(tab("#trends h3").first).to_contain_text("Health index")
    health = tab.chart("Health index")
    expect(health.read(now - 415)).to_contain_text(re.compile(r", [78] windows, <b>%{x}0.200$"))
    health.drag(now - 440, now - 390)
    health.until("plot.data.at(-1).y.length === 60")
    with tab.page.expect_response(re.compile("api/trend")):
        tab.refresh()
    for title in ("Health index", "Belief", "Kurtosis"):
        tab.chart(title).until("plot.data.at(-1).y.length === 60")
        assert tab.chart(title).range() == pytest.approx([now - 440, now - 390], abs=5, rel=0)
    belief = tab.chart("Belief")
    expect(belief.read(now - 415)).to_contain_text("1 window, <b>%{x}Healthy: 80 %Unassigned: 20 %")
    expect(belief.box.locator(".annotation-text")).to_have_text("<b>%{x}")  # It started before this span.


def test_each_level_of_eight_sensors_has_its_own_colour(tab, hub, bench):
    hub.feed(bench, 2, sensors=[sensor(f"<b>{number}%{{y}}") for number in range(8)])
    tab.open("bench", name=bench)
    for title in ("g RMS", "Peak acceleration", "Kurtosis"):
        colours = tab.chart(title).until("plot.data.filter(line => !line.fill).map(line => line.line.color)")
        assert len(set(colours)) == 8
    tab.press("<b>3%{y}", "#trends")
    tab.chart("Kurtosis").until("plot.data.filter(line => !line.fill).length === 1")


def test_the_notice_of_an_outage_goes_on_a_long_span(tab, hub, bench):
    hub.feed(bench, 2, ago_s=7200)
    tab.open("bench", name=bench, span=86400)
    belief = tab.chart("Belief")
    tab.page.route("**/api/trend*", lambda route: route.abort())
    tab.press("Week")
    expect(belief.box).to_contain_text("does not answer")
    tab.page.unroute_all()
    expect(tab("#trends")).not_to_contain_text("does not answer")
    belief.until("plot.data")


def test_the_waterfall_shows_a_line_against_time_and_speed(tab, hub, bench):
    now = time.time()
    for step, rpm in enumerate(range(1200, 2400, 120)):
        hub.feed(bench, 1, ago_s=100 - 10 * step, speed_rpm=float(rpm), sensor="fan end")
    tab.open("bench", name=bench, span=120)
    for title in ("Orders against time", "Orders against speed"):
        # It shows the first sensor, whose line is at 0 dB, until a diagnosis names the second.
        tab.chart(title).until("Math.max(...plot.data[0].z.flat()) > 3")
        heat = tab.chart(title).until("({y: plot.data[0].y, z: plot.data[0].z})")
        assert len(heat["z"][0]) == 10
        for column in zip(*heat["z"], strict=True):
            assert heat["y"][column.index(max(column))] == pytest.approx(3.3, abs=0.11)
            assert 4 <= max(column) <= 6, "the second sensor's 2 g, less what falls between two bins"
    expect(tab.chart("Orders against time").read(now - 100)).to_contain_text("1200 rpm")
