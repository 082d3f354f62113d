from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.processing.transform import fourier, transform
from rotorwatch.service.packing import pack_memory, unpack_memory
from support.vibration import RATE_HZ, SAMPLES, Measured, impacts, noise, tone

MOTOR = {"line_hz": 50, "poles": 4}


def test_the_spectrum_is_that_of_a_hann_taper():
    signal = noise(1, samples=6000)[None].astype(np.float32)
    expected = np.fft.rfft((signal - signal.mean()) * np.hanning(6001)[:-1]) / 3000
    spectrum = transform(fourier(signal - signal.mean()), 6000, RATE_HZ)
    np.testing.assert_allclose(spectrum.hann[:, 1:-1], expected[:, 1:-1], atol=1e-6)
    assert spectrum.power.sum() == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("true_rpm", [1380, 1463, 1500, 1531, 1620])
def test_a_stated_speed_is_refined(true_rpm):
    shaft_hz = true_rpm / 60
    measured = Measured(noise() + tone(shaft_hz, 1) + tone(2 * shaft_hz, 0.3) + impacts(3.585 * shaft_hz))
    assert measured["speed_rpm"] == pytest.approx(true_rpm, rel=0.004)
    assert measured["speed_rpm"][3:] == pytest.approx(true_rpm, rel=0.0015)
    assert measured["outer_order"][3:] == pytest.approx(3.585, rel=0.003)


@pytest.mark.parametrize("signal", [noise(), noise() + impacts(3.053 * 25)])
def test_a_stated_speed_stands_when_the_shaft_does_not_show(signal):
    assert (Measured(signal)["speed_rpm"] == 1500).all()


def test_the_supply_does_not_outvote_the_shaft():
    supply = sum(tone(100 * harmonic, 5 / harmonic) for harmonic in (1, 2, 3))
    measured = Measured(noise(0.005) + tone(49, 0.5) + supply, rpm=2940)
    assert measured["speed_rpm"][3:] == pytest.approx(2940, rel=0.002)


@pytest.mark.parametrize("rpm", [1500, 1487])
def test_order_levels_are_velocities(rpm):
    measured = Measured(3 + noise(0.002) + tone(rpm / 60, 2) + tone(rpm / 20, 0.5), rpm=rpm)
    assert 10 ** (measured["Dev1/ai0/order.1x"] / 20) == pytest.approx(2, rel=0.03)
    assert 10 ** (measured["Dev1/ai0/order.3x"] / 20) == pytest.approx(0.5, rel=0.03)
    assert (measured["Dev1/ai0/order.2x"] < -20).all()


def test_depth_is_that_of_the_modulation_whatever_the_gain():
    angle = 2 * np.pi * 3.585 * 25 * np.arange(SAMPLES) / RATE_HZ
    power = 1 + sum(0.3 * np.cos(harmonic * angle) for harmonic in (1, 2, 3))
    quiet, loud = (Measured(gain * noise() * np.sqrt(power))["outer_depth_db"] for gain in (1e-3, 1e4))
    assert quiet[-1] == pytest.approx(20 * np.log10(0.3), abs=1.5)
    assert loud == pytest.approx(quiet, abs=0.1)


def test_one_window_tells_a_non_synchronous_line_from_the_shaft_harmonic_beside_it():
    measured = Measured(noise() + impacts(7.09 * 25), bearing=None)
    assert measured["nonsync_order"] == pytest.approx(7.09, abs=0.02)


def test_a_strong_low_tone_does_not_read_as_impacts():
    measured = Measured(noise(0.01) + tone(25.8, 30))
    names = [name for name in measured.extractor.names if "envelope_variance" in name]
    assert max(measured[name].max() for name in names) < 2


@pytest.mark.parametrize("motor", [MOTOR, {"line_hz": 50}, {"poles": 4}, {"line_hz": 60, "poles": 4}])
def test_twice_the_supply_and_its_sidebands_are_measured(motor):
    lines = {24.5: 1, 22.5: 0.1, 26.5: 0.1, 100: 2, 102: 0.5}
    measured = Measured(noise(0.002) + sum(tone(*line) for line in lines.items()), rpm=1470, motor=motor)
    assert measured["twice_line_hz"][-1] == pytest.approx(100, abs=0.2)
    assert measured["twice_line_db"][-1] == pytest.approx(6, abs=0.5)
    assert measured["pole_pass_db"][-1] == pytest.approx(-12, abs=1.5)
    assert measured["pole_pass_1x_db"][-1] == pytest.approx(-20, abs=1.5)
    assert np.isnan(measured["pole_pass_db"][0])


def test_what_cannot_be_measured_is_missing():
    no_data = Measured(noise(), bearing=None)
    assert np.isnan(no_data["outer_depth_db"]).all()
    assert np.isnan(no_data["twice_line_db"]).all()
    assert np.isfinite(no_data["nonsync_depth_db"]).all()
    assert np.isnan(Measured(noise(samples=4000), rate_hz=1000, rpm=3000)["outer_depth_db"]).all()


def test_a_dead_channel_is_missing_and_leaves_the_rest_alone():
    signal = noise() + impacts(89.6)
    alone, beside = Measured(signal), Measured([0 * signal, signal], usable=[False, True])
    assert np.isnan(beside["Dev1/ai0/order.1x"]).all()
    assert beside["Dev1/ai1/order.1x"] == pytest.approx(alone["Dev1/ai0/order.1x"])
    assert beside["outer_depth_db"] == pytest.approx(alone["outer_depth_db"])


def test_history_is_bounded_and_travels_as_bytes():
    measured = Measured([noise(seed=seed) for seed in range(4)], motor=MOTOR)
    packed = b""
    for window, row in zip(measured.windows, measured.rows, strict=True):
        memory = unpack_memory(packed)
        np.testing.assert_array_equal(measured.measure(window, memory), row)
        packed = pack_memory(memory)
    assert measured["turns"].tolist() == [15, 30, 45, 60, 60, 60]
    assert len(packed) < 100_000


@pytest.mark.parametrize("change", ["gap", "skip", "channels", "bearing"])
def test_history_starts_again_after_a_break(change):
    measured = Measured([noise() + impacts(89.6), noise(seed=1)])
    last = measured.windows[-1]
    start = last.first_sample + last.samples * (2 if change == "skip" else 1)
    window = replace(last, first_sample=start, after_gap=change == "gap")
    usable = np.array([True, change != "channels"])
    large = Measured([noise()] * 2, bearing="bpfo=12,bpfi=15,bsf=5,ftf=0.44")
    after = large if change == "bearing" else measured
    np.testing.assert_array_equal(
        after.measure(window, measured.memory, usable), after.measure(window, {}, usable)
    )


@given(
    rate_hz=st.sampled_from([1000, 5000, 51_200, 200_000]),
    samples=st.integers(32, 20_000),
    turns=st.sampled_from([1, 4, 15, 45, 77]),
    bearing=st.sampled_from([None, "6205", "bpfo=40,bpfi=50,bsf=20,ftf=0.45"]),
    level_g=st.sampled_from([1e-9, 1, 1e9]),
)
def test_any_rate_speed_and_level_gives_numbers(rate_hz, samples, turns, bearing, level_g):
    rpm = turns * 60 * rate_hz / (samples + 0.25)
    signal = noise(level_g, samples=3 * samples)
    measured = Measured(signal, rate_hz=rate_hz, rpm=rpm, turns=turns, bearing=bearing, motor=MOTOR)
    assert measured.rows.shape == (3, len(measured.extractor.names))
    assert not np.isinf(measured.rows).any()
    assert np.isfinite(measured["Dev1/ai0/level.overall"]).all()
