"""Waveforms and spectra: zoom, cursor and hold."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from support.diagnoses import sensor
from support.standin import RATE_HZ, tones

PEAK = "Math.round(Math.max(...plot.data.at(-1).y))"


def assert_true_samples(chart, signal, start_s=0):
    curve = chart.until("!plot.data[0].fill && {x: plot.data[0].x, y: plot.data[0].y}")
    samples = np.rint((np.array(curve["x"]) - start_s) * RATE_HZ).astype(int)
    assert set(np.diff(samples)) == {1}
    np.testing.assert_allclose(curve["y"], signal[samples], atol=1e-4)


def test_a_zoomed_capture_shows_its_samples(tab, hub, bench):
    [alarm] = hub.feed(bench, 8, "unbalance")
    tab.open("capture", name=alarm["capture"])
    whole = tab.chart("seconds from the alarm")
    assert whole.until("plot.data[0].fill") == "toself"
    start_s = whole.range()[0]
    whole.drag(start_s + 0.1, start_s + 0.3)
    assert_true_samples(whole, tones(1, 0, 1800)[0], start_s)


def test_a_finger_zooms_to_the_samples(tab, hub, bench):
    hub.feed(bench, 1)
    tab.open("bench", name=bench)
    waveform = tab.chart("Waveform")
    touch = tab.page.context.new_cdp_session(tab.page)
    for kind, seconds in (
        ("touchStart", [0.1]),
        ("touchMove", [0.15]),
        ("touchMove", [0.2]),
        ("touchEnd", []),
    ):
        points = [dict(zip("xy", waveform.point(second), strict=True)) for second in seconds]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert_true_samples(waveform, tones(1, 0, 1800)[0])
    zoomed = waveform.range()
    assert zoomed == pytest.approx([0.1, 0.2], abs=0.005)
    tab.page.touchscreen.tap(*waveform.point(0.15))
    expect(waveform.box.locator(".readout")).to_contain_text(" s · ")
    assert waveform.range() == zoomed


def test_a_double_click_shows_the_whole_of_the_present_figure(tab, hub, bench):
    hub.feed(bench, 1, "unknown", state="stopped", quality="stopped", severity=None, speed_rpm=0.0)
    tab.open("bench", name=bench)
    assert tab.chart("Spectrum, g against Hz").range()[1] >= 1000
    hub.feed(bench, 1)
    tab.refresh()
    spectrum = tab.chart("Order spectrum, g")
    whole = spectrum.until("plot.layout.xaxis.range[1] < 100 && plot.layout.xaxis.range")
    spectrum.drag(2, 5)
    spectrum.until("plot.layout.xaxis.range[0] > 1")
    tab.page.mouse.dblclick(*spectrum.point(3))
    assert spectrum.until("plot.layout.xaxis.range[0] === 0 && plot.layout.xaxis.range") == whole


def test_the_cursor_reads_a_peak_and_marks_its_harmonics_and_sidebands(tab, hub, bench):
    hub.feed(bench, 1)
    tab.open("bench", name=bench)
    spectrum = tab.chart("Order spectrum, g")
    expect(spectrum.read(3.2)).to_contain_text(re.compile(r"99\.\d Hz · 3\.3\dx · (0\.[89]\d+|1\.0\d) g"))
    tab.page.mouse.click(*spectrum.point(3.2))
    expect(spectrum.box.locator(".annotation-text", has_text="×2").first).to_be_visible()  # noqa: RUF001
    marked = np.array(spectrum.until("plot.layout.shapes.map(shape => shape.x0)"))
    for order in (2.3, 4.3, 6.6, 9.9):
        assert np.abs(marked - order).min() < 0.03


@pytest.mark.parametrize(
    "sign",
    [{"sensor": "fan end"}, {"sensors": [sensor("drive end"), sensor("fan end", "flat")]}],
    ids=["fault", "dead"],
)
def test_it_opens_on_the_sensor_with_the_fault(tab, hub, bench, sign):
    hub.feed(bench, 1, "unbalance", **sign)
    tab.open("bench", name=bench)
    expect(tab('#signal [aria-pressed="true"]').first).to_have_text("fan end")
    assert tab.chart("Order spectrum, g").until(PEAK) == 2


def test_a_held_window_outlasts_a_new_theme_another_channel_and_an_outage(tab, hub, bench):
    hub.feed(bench, 1, ago_s=30)
    tab.open("bench", name=bench)
    spectrum = tab.chart("Order spectrum, g")
    colour = spectrum.until("plot.data.at(-1).line.color")
    tab.press("Hold")
    heading = tab("#signal h2").inner_text()
    hub.feed(bench, 1, speed_rpm=2400.0)
    tab.page.emulate_media(color_scheme="dark")
    spectrum.until(f"plot.data.at(-1).line.color !== '{colour}'")
    tab.page.emulate_media(color_scheme="light")

    tab.page.route("**/api/signal*", lambda route: route.abort())
    tab.press("fan end", "#signal")
    expect(spectrum.box).to_contain_text("does not answer")
    expect(spectrum.box.locator(".trace")).to_have_count(0)
    tab.page.unroute_all()
    spectrum.until(f"{PEAK} === 2")
    expect(tab("#signal")).not_to_contain_text("does not answer")
    expect(tab("#signal h2")).to_have_text(heading)
    expect(spectrum.read(3.3)).to_contain_text("99.")


def test_it_keeps_to_one_sensor_until_the_verdict_changes_or_windows_stop_naming_it(tab, hub, bench):
    hub.feed(bench, 1, "unbalance", sensor="fan end")
    tab.open("bench", name=bench)
    pressed = tab('#signal [aria-pressed="true"]').first
    expect(pressed).to_have_text("fan end")
    hub.feed(bench, 1, "unbalance", sensor="drive end")
    tab.refresh()
    expect(tab("#headline")).to_contain_text("drive end")
    with tab.page.expect_request(re.compile("api/signal")) as asked:
        tab.refresh()
    assert "channel=1" in asked.value.url
    while pressed.inner_text() != "drive end":
        hub.feed(bench, 1, "unbalance", sensor="drive end")
        tab.refresh()
    hub.feed(bench, 1, "bearing_outer", sensor="fan end")
    tab.refresh()
    expect(pressed).to_have_text("fan end")
