import math
from dataclasses import astuple, replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from rotorwatch.acquisition.manifest import read_manifest
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.channels import Channel, accelerometers
from rotorwatch.configs.limits import Limits
from rotorwatch.processing.condition import assess
from rotorwatch.processing.signals import Block, Stream
from rotorwatch.service.packing import pack_memory, unpack_memory
from support.shafts import cut
from support.simulated import simulate

RATE = 20_000
DEFAULTS = Limits()


def noise(size=6000, seed=0):
    return np.random.default_rng(seed).standard_normal(size)


def tone(hz, mm_s, size=6000, phase=0.0):
    """The acceleration in g of a sine with this velocity RMS."""
    return mm_s * 2**0.5 * 2 * np.pi * hz / 9806.65 * np.sin(2 * np.pi * hz * np.arange(size) / RATE + phase)


def motor(size=6000, seed=0):
    """Noise of RMS 1 with a shaft line in it."""
    return 0.9 * noise(size, seed) + tone(41, 16.6, size)


def judge_all(stream, windows, limits=DEFAULTS):
    """Each window's condition, with the memory packed in between as it is for a worker."""
    packed, conditions = b"", []
    for window in windows:
        memory = unpack_memory(packed)
        conditions.append(assess(window, memory, stream, limits))
        packed = pack_memory(memory)
    return conditions


def judge_rows(*rows, rpm=3000, limits=DEFAULTS, flags=(), full_scale_g=None, channels=None):
    stream = Stream(RATE, channels or accelerometers(*"abcd"[: len(rows)], full_scale=full_scale_g))
    windows = cut(stream, [Block(0, np.array(rows, np.float32), flags=flags)], rpm=rpm)
    return judge_all(stream, windows, limits)


def judge(*rows, **options):
    return judge_rows(*rows, **options)[0]


def judge_simulated(seconds, fault=None, **source):
    stream, block = simulate(seconds, fault, rate_hz=12_800, **source)
    return judge_all(stream, cut(stream, [block], rpm=1470))


def judge_file(path, bench):
    with open_recording(path, bench) as recording:
        return judge_all(recording.stream, cut(recording.stream, recording.blocks(), rpm=bench.rpm))


def story(conditions):
    """The states in turn, or the quality where there is no diagnosis."""
    return [key for key, _ in groupby(c.state if c.quality == "ok" else c.quality for c in conditions)]


def test_levels_agree_with_their_definitions():
    row = (0.3 * noise() ** 3 + 1).astype(np.float32)
    sensor = judge(row).sensors[0]
    expected = (row.std(), np.abs(row - row.mean()).max(), stats.kurtosis(row, fisher=False))
    assert (sensor.rms_g, sensor.peak_g, sensor.kurtosis) == pytest.approx(expected, rel=1e-4)


@given(st.floats(10, 1000), st.floats(0, 7), st.sampled_from([0, 0.01, -1, 20]), st.integers(2500, 3000))
def test_velocity_of_any_tone_in_a_short_window_with_an_offset(hz, phase, offset_g, rpm):
    sensor = judge(tone(hz, 2.8, 7200, phase) + offset_g, rpm=rpm).sensors[0]
    assert sensor.velocity_mm_s == pytest.approx(2.8, rel=0.005)


def test_velocity_adds_the_band_and_leaves_out_the_rest():
    inside = tone(24.6, 3) + tone(49.2, 4) + tone(733, 1)
    outside = tone(1020, 5) + tone(4000, 5) + np.linspace(0, 0.05, 6000) + 0.01 * noise()
    assert judge(inside + outside).sensors[0].velocity_mm_s == pytest.approx(26**0.5, rel=0.02)


@pytest.mark.parametrize(("rpm", "expected"), [(300, 5), (600, 4)])
def test_the_velocity_band_starts_lower_on_a_slow_machine(rpm, expected):
    row = tone(4.9, 3, 60_000) + tone(100, 4, 60_000)
    assert judge(row, rpm=rpm).sensors[0].velocity_mm_s == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize(
    ("limits", "zones"),
    [
        ({}, "----"),
        ({"power_kw": 14}, "----"),
        ({"power_kw": 15}, "ABCD"),
        ({"power_kw": 300, "foundation": "flexible"}, "AABC"),
        ({"power_kw": 301}, "AABC"),
        ({"power_kw": 500, "foundation": "flexible"}, "AAAB"),
        ({"power_kw": 500, "velocity_warning_mm_s": 1.5, "velocity_danger_mm_s": 4}, "BCCD"),
        ({"velocity_warning_mm_s": 2.5}, "BBCC"),
        ({"velocity_danger_mm_s": 2.5}, "BBDD"),
    ],
)
def test_zones(limits, zones):
    sensors = judge(*(tone(37, mm_s) for mm_s in (1, 2, 3, 5)), limits=Limits(**limits)).sensors
    assert "".join(sensor.zone or "-" for sensor in sensors) == zones


def test_a_warning_above_the_danger_level_is_refused():
    with pytest.raises(ValidationError, match="below"):
        Limits(velocity_warning_mm_s=5, velocity_danger_mm_s=4)


SAMPLE = np.arange(6000)
BROKEN = [
    ("flat", np.zeros(6000)),
    ("flat", np.full(6000, 0.37)),
    ("flat", np.where(SAMPLE > 5000, 0, noise())),
    ("non_finite", np.where(SAMPLE == 77, np.nan, noise())),
    ("non_finite", np.where(SAMPLE == 77, -np.inf, noise())),
    ("non_finite", np.where(SAMPLE == 77, 3e38, noise())),
    ("clipped", np.clip(noise(), -1.5, 1.5)),
    ("clipped", np.minimum(tone(50, 100), 3)),
    ("clipped", np.sign(noise())),
    ("flat", np.where(abs(SAMPLE - 3000) < 500, 0.001, 1) * motor()),
    ("noise", 0.1 * noise()),
    ("pulse_train", 5.0 * (SAMPLE % 400 < 200) + 0.02 * noise()),
    ("pulse_train", 5.0 * (SAMPLE % 400 < 20) + 0.02 * noise()),
    ("settling", 0.1 * noise() + 3 * np.exp(-SAMPLE / RATE)),
]


@pytest.mark.parametrize(("status", "row"), BROKEN)
def test_a_broken_channel_is_named_and_the_rest_stay_usable(status, row):
    alone = judge(row, limits=Limits(power_kw=20))
    assert (alone.quality, alone.usable.tolist()) == (status, [False])
    assert alone.sensors[0].zone is None
    assert (alone.sensors[0].velocity_mm_s is None) == (status != "noise")
    together = judge(motor(seed=1), row)
    assert (together.quality, together.usable.tolist()) == ("degraded", [True, False])
    assert [sensor.status for sensor in together.sensors] == ["ok", status]
    assert together.sensors[0] == judge(motor(seed=1)).sensors[0]


@pytest.mark.parametrize(
    "row",
    [tone(1000, 5), tone(40, 5), np.round(2 * motor()), np.clip(motor(), -2.7, 2.7), 1e9 * motor()],
    ids=["tone that repeats exactly", "slow tone", "coarse converter", "a few clipped", "raw counts"],
)
def test_odd_but_sound_signals_are_usable(row):
    assert judge(row).quality == "ok"


def test_clipping_at_a_known_range_needs_no_exact_rail():
    row = np.clip(4 * noise(), -5, 5) + 0.01 * noise(seed=1)
    assert judge(row, full_scale_g=5).quality == "clipped"


def test_the_devices_flags():
    condition = judge(*(motor(seed=k) for k in range(4)), flags=("overload", "open", "short", "settling"))
    assert [sensor.status for sensor in condition.sensors] == ["overload", "open", "short", "settling"]
    assert condition.usable.tolist() == [True, False, False, False]
    assert judge(np.clip(noise(), -1, 1), flags=("overload",)).quality == "clipped"


def test_an_input_with_only_its_own_noise_is_dead_while_the_machine_runs():
    assert [s.status for s in judge(0.2 * motor(), 0.0005 * noise(seed=1)).sensors] == ["ok", "flat"]
    stream, block = simulate(2)
    block = replace(block, signal=0.0005 * noise(block.signal.shape).astype(np.float32))
    assert story(judge_all(stream, cut(stream, [block]))) == ["flat"]


def test_a_lone_faint_line_at_the_shafts_frequency_shows_that_it_turns():
    stream, block = simulate(25, seed=2, rate_hz=12_000, channels=4, tach=False, bench={"rpm": 3000})
    assert story(judge_all(stream, cut(stream, [block], rpm=3000))) == ["steady"]


@given(st.integers(32, 3000), st.integers(-44, 37), st.integers(1, 40), st.sampled_from([1000, 200_000]))
def test_any_window_gives_finite_plain_values_and_is_left_untouched(samples, exponent, turns, rate_hz):
    assume(60 * turns * rate_hz / samples < 120_000)
    stream, signal = (
        Stream(rate_hz, accelerometers("a", "b")),
        (noise((2, 3 * samples)) * 10.0**exponent).astype("f4"),
    )
    windows = cut(stream, [Block(0, signal)], turns=turns, rpm=60 * turns * rate_hz / (samples + 0.1))
    for window in windows:
        window.signal.flags.writeable = False
    values = [value for c in judge_all(stream, windows) for s in c.sensors for value in astuple(s)[2:6]]
    assert len(values) == 24
    assert all(value is None or (type(value) is float and math.isfinite(value)) for value in values)


@pytest.mark.parametrize("tach", [True, False])
@pytest.mark.parametrize("fault", [None, "bearing_outer"])
def test_a_start_and_a_stop(tach, fault):
    speed = [[0, 0], [2, 0], [8, 1470], [14, 1470], [20, 0]]
    conditions = judge_simulated(24, fault, speed=speed, tach=tach)
    assert story(conditions) == ["stopped", "changing", "steady", "changing", "stopped"]
    assert all(c.usable.any() == (c.state != "stopped") for c in conditions)


def test_a_quick_stop_is_not_a_lost_tach():
    conditions = judge_simulated(9, "bearing_outer", speed=[[0, 1470], [5, 1470], [6, 0]])
    assert "tach_lost" not in story(conditions)
    assert conditions[-1].quality == "stopped"


@pytest.mark.parametrize(("start_s", "before"), [(0, []), (4, ["steady"])])
def test_a_silent_tach_on_a_vibrating_machine_is_lost(start_s, before):
    conditions = judge_simulated(10, sensor_faults=[{"fault": "tach_lost", "start_s": start_s, "end_s": 7}])
    assert story(conditions) == [*before, "tach_lost", "steady"]
    assert all(c.usable.any() == (c.quality == "ok") for c in conditions)


@pytest.mark.parametrize("fault", ["bearing_inner", "unbalance", "misalignment", "stator_winding"])
def test_a_fault_that_comes_and_goes_is_no_change_of_speed(fault):
    faults = [{"fault": fault, "start_s": 2.2, "end_s": 7}]
    assert story(judge_simulated(10, tach=False, faults=faults)) == ["steady"]


def test_bare_noise_is_no_machine_unless_it_roars_over_one():
    assert story(judge_rows(0.1 * noise(30 * RATE))) == ["noise"]
    running = motor(4 * RATE)
    assert story(judge_rows(np.r_[running, noise(8 * RATE)])) == ["steady", "noise"]
    assert story(judge_rows(np.r_[running, 5 * noise(8 * RATE)])) == ["steady"]


@pytest.mark.parametrize("rpm", [600, 1500, 3000, 3600])
@pytest.mark.parametrize("mains_hz", [49.9, 60])
@pytest.mark.parametrize("floor_g", [0, 0.001, 0.005])
def test_hum_is_no_rotation_even_at_shaft_speed(rpm, mains_hz, floor_g):
    size = 2 * RATE
    conditions = judge_rows(tone(mains_hz, 1, size) + floor_g * noise(size), rpm=rpm)
    assert {(c.quality, c.sensors[0].status) for c in conditions} == {("stopped", "hum")}


@pytest.mark.parametrize("gain", [1e-4, 1, 1e4])
def test_a_channel_of_unknown_unit_has_no_level_but_is_checked(gain):
    channels = tuple(Channel(name, unit="") for name in "ab")
    condition = judge(gain * motor(), gain * noise(), channels=channels, limits=Limits(power_kw=20))
    assert condition.usable.tolist() == [True, False]
    assert astuple(condition.sensors[0])[:7] == ("a", "ok", None, None, pytest.approx(3, abs=0.3), None, None)


def test_other_quantities_are_not_judged_as_vibration():
    amps = 10 * np.sin(2 * np.pi * 50 * SAMPLE / RATE)
    channels = (
        Channel("Ia", "current", "A"),
        Channel("Ib", "current", "A"),
        Channel("T", "temperature", "C"),
    )
    condition = judge(amps, np.clip(amps, -8, 8), np.full(6000, 40), channels=channels)
    assert [astuple(s)[1:7] for s in condition.sensors] == [(s, *[None] * 5) for s in ("ok", "clipped", "ok")]
    assert (condition.state, condition.quality) == ("steady", "degraded")


@pytest.mark.parametrize("tach", [True, False])
@pytest.mark.parametrize("brake_s", [0.3, 1, 3])
def test_a_braked_stop_is_no_lost_sensor(tach, brake_s):
    speed = [[0, 1470], [4, 1470], [4 + brake_s, 0], [9, 0], [10, 1470]]
    conditions = judge_simulated(15, "bearing_outer", speed=speed, tach=tach)
    assert "stopped" in story(conditions)
    assert {sensor.status for condition in conditions for sensor in condition.sensors} == {"ok"}


@pytest.mark.parametrize("at", [4, 4.1, 4.2, 4.29])
def test_a_fall_with_no_run_down_is_a_lost_sensor_until_it_returns(at):
    seconds = np.arange(12 * RATE) / RATE
    row = motor(seconds.size) * np.where((seconds > at) & (seconds < 9), 0.01, 1)
    assert story(judge_rows(row)) == ["steady", "fell_quiet", "steady"]


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_sensor_noise_and_hum_are_a_stop_but_a_fainter_shaft_line_is_not(mains_hz):
    size = 10 * RATE
    rest = 0.002 * noise(size) + tone(mains_hz, 0.1, size) + tone(3 * mains_hz, 0.02, size)
    assert story(judge_rows(rest, rpm=1400)) == ["stopped"]
    assert story(judge_rows((rest + tone(23.3, 0.1, size)) / 100, rpm=1400)) == ["steady"]


def test_a_faint_channel_that_has_shown_the_machine_does_not_flicker_while_the_tach_turns():
    source = {"bench": {"motor": {"poles": 2}}, "channels": 8}
    conditions = judge_simulated(30, speed=[[0, 1500], [40, 1500], [50, 2940]], **source)
    assert {each.quality for each in conditions[5:]} == {"ok"}


def test_a_quiet_two_pole_motor_is_not_taken_for_hum():
    assert judge(0.002 * noise() + tone(49.6, 0.3)).quality == "ok"


def test_the_past_shows_a_stop_that_one_window_cannot():
    size = 6 * RATE
    running = motor(size)
    noisy_sensor, neighbour = 0.04 * noise(size, 1), 0.002 * noise(size, 2) + tone(37, 0.2, size)
    for rest in (noisy_sensor, neighbour):
        assert "stopped" not in story(judge_rows(rest))
        run_down = running[:RATE] * np.linspace(1, 0, RATE) + rest[:RATE]
        conditions = judge_rows(np.concatenate([running, run_down, rest, running]))
        assert story(conditions) == ["steady", "stopped", "changing", "steady"]


def test_a_quiet_recording_after_a_loud_one_is_not_a_stop():
    stream, block = simulate(5, tach=False)
    quiet = Block(2 * block.end_sample, block.signal / 1000)
    assert story(judge_all(stream, cut(stream, [block, quiet]))) == ["steady"]


def test_the_users_own_level_decides_a_stop():
    assert judge(0.1 * noise(), limits=Limits(stopped_g=0.2)).quality == "stopped"
    assert judge(0.01 * noise(), limits=Limits(stopped_g=0.005)).quality == "ok"


@pytest.mark.parametrize("rpm", [900, 1500, 2000, 3000, 3600])
@pytest.mark.parametrize(
    ("name", "scale"), [("recordings/ims-life/snapshot_982.flac", 8), ("formats/text/coco_ch2.txt", None)]
)
def test_real_stopped_machines(shared, name, scale, rpm):
    assert story(judge_file(shared / name, Bench(rpm=rpm, scale=scale))) == ["stopped"]


def test_real_ramps_are_changing(shared):
    for entry in read_manifest(shared / "recordings/ottawa-ramps/recordings.csv"):
        bench = Bench(rpm=float(entry.columns["ramp_rpm"].split("-")[0]))
        conditions = judge_file(entry.path, entry.apply(bench))
        assert story(conditions) == ["steady", "changing"]
        assert sum(c.state == "changing" for c in conditions) >= 0.85 * len(conditions)


@pytest.mark.parametrize(
    ("folder", "every"),
    [("hit-mfs", 1), ("uestc", 2), ("ottawa-motor", 3), ("cwru-drive", 5), ("adi-rig", 5), ("ims-life", 7)],
)
def test_real_steady_machines(shared, folder, every):
    for entry in read_manifest(shared / "recordings" / folder / "recordings.csv")[::every]:
        assert story(judge_file(entry.path, entry.apply(Bench()))) == ["steady"], entry.path.name
