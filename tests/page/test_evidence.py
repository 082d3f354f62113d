"""The spectra and rules that a verdict rested on."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import rotorwatch
from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.service.monitor import waterfall
from rotorwatch.service.offline.windows import cut_turns
from support.browser import PHONE
from support.simulated import simulate

MACHINE = {"bearing": "6205", "rpm": 2940, "motor": {"poles": 2, "line_hz": 50}}
PEAK = "(({x, y}) => x[y.indexOf(Math.max(...y.filter((_, at) => x[at] > 3)))])(plot.data.at(-1))"


def simulated(fault=None, seconds=2, **source):
    stream, block = simulate(seconds, fault, bench=MACHINE, rate_hz=12800, **source)
    return stream, list(cut_turns([block], stream, Bench(**MACHINE), 15))


def test_the_peak_is_on_its_mark_though_the_stated_speed_is_wrong(tab, hub, bench, shared):
    entries = read_manifest(shared / "recordings/cwru-drive/recordings.csv")
    [entry] = [entry for entry in entries if "108" in entry.path.name]
    stated = entry.apply(Bench()).model_copy(update={"rpm": 1797})
    with open_recording(entry.path, stated) as recording:
        windows = list(cut_turns(recording.blocks(), recording.stream, stated, 15))[:8]
    diagnosis = hub.play(bench, recording.stream, windows)
    assert diagnosis["verdict"] == "bearing_inner"
    stored = waterfall.assemble([(0, 0, waterfall.measure(windows[-1], recording.stream, diagnosis))])
    assert stored.orders[stored.envelope[0, 0].argmax()] == pytest.approx(5.4)
    tab.open("bench", name=bench)
    envelope = tab.chart("Envelope spectrum, depth")
    mark = envelope.until("plot.layout.annotations.find(note => note.text === 'BPFI').x")
    assert envelope.until(PEAK) == pytest.approx(mark, abs=0.03)
    expect(tab("#signal")).to_contain_text(re.compile(r"As the diagnosis read them: 60 turns at 172\d rpm"))
    expect(tab("#why")).to_contain_text("inner-race line at")
    hertz = re.search(r"inner-race line at ([\d.]+) Hz", tab("#why").inner_text())[1]
    assert float(envelope.read(mark).inner_text().split()[0]) == pytest.approx(float(hertz), abs=0.5)


def test_the_spectrum_is_drawn_over_the_baseline_and_each_rule_is_beside_its_limit(tab, hub, bench, tmp_path):
    stream, block = simulate(4, bench=MACHINE, rate_hz=12800, seed=1)
    write_recording(tmp_path / "sound.npz", block.signal, stream, tach=block.tach)
    (tmp_path / "m.csv").write_text("path,label\nsound.npz,healthy\n", encoding="utf-8")
    model = rotorwatch.train(tmp_path / "m.csv", jobs=1, **MACHINE)
    diagnosis = hub.play(bench, *simulated("unbalance"), model)
    tab.open("bench", name=bench)
    spectrum = tab.chart("Order spectrum")
    readout = spectrum.read(1)
    expect(readout).to_contain_text("over the baseline")
    rise_db, limit_db = map(int, re.findall(r"(\d+) dB", readout.inner_text()))
    assert rise_db > limit_db
    bars, _, curve = spectrum.until("plot.data.map(({x, y}) => ({x, y}))")
    usual = max(y for x, y in zip(bars["x"], bars["y"], strict=True) if x and abs(x - 1) < 0.2)
    sound = 2 * np.abs(np.mean(block.signal[0] * np.exp(2j * np.pi * 49 * np.arange(block.samples) / 12800)))
    assert usual == pytest.approx(sound, rel=0.3)
    assert 20 * np.log10(max(curve["y"]) / usual) == pytest.approx(rise_db, abs=1)

    tab("summary", "Why, in full").click()
    for rule in diagnosis["rules"]:
        expect(tab(".rules")).to_contain_text(rule)
    expect(tab(".rules tr", "shaft_1x").first).to_have_text(re.compile(r"shaft_1x\w+[\d.]+ .*\d"))
    expect(tab(".rules > p").last).to_contain_text(
        f"Unbalance {round(100 * diagnosis['beliefs']['unbalance'])} %"
    )


def test_on_a_phone_the_named_line_keeps_its_name_and_the_readout_hides_nothing(tab, hub):
    assert hub.play("pair", *simulated("bearing_outer"))["part"] == "DE"
    tab.page.set_viewport_size(tab.page.viewport_size | {"width": PHONE["viewport"]["width"]})
    tab.open("bench", name="pair")
    envelope = tab.chart("Envelope spectrum, depth")
    [note] = envelope.until("plot.layout.annotations.filter(note => note.font.weight)")
    assert (note["text"], note["yshift"]) == ("DE BPFO", 0)
    tab.page.touchscreen.tap(*envelope.point(note["x"]))
    readout = envelope.box.locator(".readout")
    expect(readout).to_contain_text(re.compile(r"3\.[56]\dx"))
    assert readout.evaluate(
        "box => box.offsetTop >= box.previousSibling.offsetTop + box.previousSibling.offsetHeight"
    )


def test_a_current_has_its_own_spectrum(tab, hub, bench):
    hub.play(bench, *simulated(channels=1, currents=3))
    tab.open("bench", name=bench, channel="ia")
    expect(tab("#sensors")).to_contain_text(re.compile(r"ia Current[\d.]+ A"))
    spectrum = tab.chart("Spectrum, A against Hz")
    assert spectrum.until(PEAK) == pytest.approx(50, abs=1.5)
    assert spectrum.until("plot.data.at(-1).x[1]") < 1, "several windows are joined"
    assert spectrum.until("plot.layout.yaxis.type") == "log"
