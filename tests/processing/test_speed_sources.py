"""Uneven and failing tachs, and speed and load channels."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotorwatch.configs.bench import Bench
from rotorwatch.configs.channels import accelerometers
from rotorwatch.configs.errors import UserError
from rotorwatch.configs.load import validate
from rotorwatch.processing.signals import Block, Stream
from support.shafts import cut, cut_by_tach, shaft_turns, spoil_pulses, square_tach

RATE = 20_000


def zebra(turns, ppr, joint, at=5):
    """Tape whose stripe number `at` is `joint` times as wide as the others."""
    widths = np.where(np.arange(ppr) == at % ppr, joint, 1)
    return square_tach(
        np.interp(turns % 1, np.append(0, widths.cumsum()) / widths.sum(), np.arange(ppr + 1)), 1
    )


def angle_error_deg(window, turns):
    """How far a window's edges lie from equal steps through its 15 turns."""
    angles = np.interp(window.first_sample + window.edges, np.arange(turns.size), turns)
    return 360 * np.abs(angles - angles[0] - np.linspace(0, 15, angles.size)).max()


@pytest.mark.parametrize("joint", [0.4, 0.8, 1.3, 1.6, 2.0, 2.7])
@pytest.mark.parametrize("ppr", [2, 5, 16, 40])
def test_the_joint_of_zebra_tape_is_learned(ppr, joint):
    turns = shaft_turns([(0, 1200), (4, 2000)], 4, RATE)
    windows = cut_by_tach(zebra(turns, ppr, joint), RATE, ppr=ppr)
    assert len(windows) >= 6
    assert not any(window.after_gap for window in windows[1:])
    assert max(angle_error_deg(window, turns) for window in windows) < 2.5


@pytest.mark.parametrize("seed", range(4))
def test_a_pulse_that_is_lost_from_zebra_tape_costs_no_speed(seed):
    tach = spoil_pulses(zebra(shaft_turns(1487, 8, RATE), 16, 1.6), 0.01, "removed", seed)
    speeds = [window.speed_rpm for window in cut_by_tach(tach, RATE, ppr=16) if window.speed_rpm]
    assert len(speeds) >= 10
    assert speeds == pytest.approx([1487] * len(speeds), rel=0.002)


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.sampled_from([2, 5, 16]), st.floats(0.3, 2.5))
def test_block_splits_do_not_change_what_zebra_tape_gives(seed, ppr, joint):
    rng = np.random.default_rng(seed)
    tach = zebra(shaft_turns([(0, 900), (3, 1500)], 3, RATE), ppr, joint, seed)
    for start in rng.integers(0, tach.size, 4):
        tach[start : start + rng.choice([100, 5000])] = 0
    whole, split = (
        cut_by_tach(tach, RATE, ppr=ppr, turns=4, splits=splits)
        for splits in ((), np.sort(rng.integers(0, tach.size, 400)))
    )
    assert [(w.first_sample, w.edges.tolist()) for w in split] == [
        (w.first_sample, w.edges.tolist()) for w in whole
    ]


@pytest.mark.parametrize("ppr", [1, 2, 10])
@pytest.mark.parametrize("kept", [2, 3])
def test_the_speed_holds_while_most_pulses_are_lost(ppr, kept):
    turns = shaft_turns([(0, 1400), (9, 1600)], 9, RATE)
    lost = (np.floor(turns * ppr) % kept > 0) & (turns > 70) & (turns < 180)
    windows = cut_by_tach(square_tach(turns, ppr) * ~lost, RATE, ppr=ppr)
    assert len(windows) == 14
    assert max(angle_error_deg(window, turns) for window in windows) < 2


def channel_windows(speed, load=None, splits=(), **bench):
    stream = Stream(RATE, accelerometers("x"), has_speed=True, has_load=load is not None)
    rows = np.array([speed, speed, *([] if load is None else [load])], np.float32)
    block = Block.from_rows(0, rows, 1, extras=stream.extras)
    return cut(stream, [block.part(a, b) for a, b in pairwise([0, *splits, block.samples])], **bench)


def test_a_rippling_speed_channel_gives_whole_turns_on_a_ramp_however_it_is_split():
    rng, turns = np.random.default_rng(0), shaft_turns([(0, 600), (5, 3000)], 5, RATE)
    speed = -np.gradient(turns) * 60 * RATE + 30 * rng.standard_normal(turns.size)
    windows = channel_windows(speed)
    assert (len(windows), {window.speed_source for window in windows}) == (10, {"channel"})
    assert max(angle_error_deg(window, turns) for window in windows) < 3
    split = channel_windows(speed, splits=np.sort(rng.integers(0, turns.size, 300)))
    assert [window.edges.tolist() for window in split] == [window.edges.tolist() for window in windows]


def test_a_missing_speed_is_told_from_a_stop():
    windows = channel_windows(np.repeat([1800, np.nan, 1800, 0, 1800], 1.2 * RATE))
    assert [(round(window.speed_rpm), bool(window.speed_doubt)) for window in windows] == [
        *[(1800, False)] * 2,
        *[(0, True)] * 2,
        *[(1800, False)] * 2,
        *[(0, False)] * 2,
        *[(1800, False)] * 2,
    ]


def test_load_is_the_mean_of_its_channel_or_else_as_stated():
    speed, load = np.full(31_000, 1800), np.linspace(0, 31, 31_000)
    load[22_000:] = np.nan
    assert [w.load for w in channel_windows(speed, load)] == [
        pytest.approx(5, abs=0.1),
        pytest.approx(15, abs=0.1),
        None,
    ]
    stream, block = Stream(RATE, accelerometers("x")), Block(0, np.ones((1, RATE), np.float32))
    assert [window.load for window in cut(stream, [block], rpm=1800, load=40)] == [40, 40]


@pytest.mark.parametrize("seconds", [1, 5])
def test_a_speed_in_another_unit_is_refused_but_a_slow_start_is_not(seconds):
    with pytest.raises(UserError, match=r"24\.7.*--speed-scale"):
        channel_windows(np.full(seconds * RATE, 24.7))
    assert channel_windows(np.full(seconds * RATE, 24.7), speed_scale=1)
    assert channel_windows(np.linspace(0, 200, 8 * RATE), turns=1)[-1].speed_rpm > 180


def test_a_crawl_is_no_wrong_unit_once_the_unit_is_known():
    stream = Stream(RATE, accelerometers("x"), has_speed=True)
    fast, crawl = (
        Block.from_rows(first, np.full((2, 3 * RATE), rpm, np.float32), 1, extras=stream.extras)
        for first, rpm in ((0, 1800), (4 * RATE, 50))
    )
    assert cut(stream, [fast, crawl], turns=1)[-1].speed_rpm == pytest.approx(50)
    assert cut(replace(stream, speed_calibrated=True), [crawl], turns=1)[-1].speed_rpm == pytest.approx(50)


@pytest.mark.parametrize("written", ["800-3700", " 800 \u2013 3700", "800..3700", [800, 3700]])
def test_a_range_is_read_however_it_is_written(written):
    bench = validate(Bench, {"rpm": written})
    assert (bench.rpm, bench.rpm_range) == (None, (800, 3700))
    assert Bench.model_validate(bench.model_dump(mode="json")) == bench


@pytest.mark.parametrize(
    ("written", "words"),
    [("3700-800", "lower speed first"), ("13-60", "not in Hz"), ("150-9000", "narrow"), ("800-", "800-3700")],
)
def test_a_bad_range_is_refused_with_the_remedy(written, words):
    with pytest.raises(UserError, match=f"^rpm: .*{words}"):
        validate(Bench, {"rpm": written})
