"""Electrical faults, from currents and from vibration, as the commands name them."""

import json

import numpy as np
import pytest
import soundfile

import rotorwatch
from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.processing import highpass
from rotorwatch.processing.observation import Observation
from rotorwatch.processing.windower import Windower
from rotorwatch.service.diagnosis import bench_setup
from support.commands import invoke
from support.motors import (
    CURRENTS,
    currents_baseline,
    magnet_cycle,
    named,
    replay_simulated,
    shorted_windings,
    with_backward_current,
)
from support.recordings import manifest, replay
from support.simulated import simulate

MAINS = {"line_hz": 50, "poles": 4}
MAGNETS = {"kind": "permanent_magnet", "poles": 8, "slots": 48}


def last(tmp_path, fault, motor=MAINS, seconds=4, **source):
    faults = [fault if isinstance(fault, dict) else {"fault": fault}] if fault else []
    return replay_simulated(tmp_path, seconds, motor, faults=faults, **{"rate_hz": 6400, **source})[0][-1]


@pytest.mark.parametrize("fault", ["broken_bar", "eccentricity", "stator_winding"])
def test_currents_and_vibration_each_name_a_fault_and_agreeing_raises_belief(tmp_path, fault):
    sensors = {"channels": 1}, {"channels": 0, "currents": 3}, {"channels": 1, "currents": 3}
    vibration, currents, both = found = [last(tmp_path, fault, **each) for each in sensors]
    assert [diagnosis["verdict"] for diagnosis in found] == [fault] * 3
    assert both["beliefs"][fault] > max(vibration["beliefs"][fault], currents["beliefs"][fault])


def test_the_part_is_the_shorted_phase_even_through_wiring_mistakes(tmp_path):
    mistakes = [{"fault": "swapped", "channel": 0}, {"fault": "reversed", "channel": 2}]
    short = {"fault": "stator_winding", "part": "B"}
    plain = last(tmp_path, short, channels=0, currents=3)
    assert (plain["part"], plain["sensor"]) == ("B", "ib")
    assert last(tmp_path, short, channels=0, currents=3, sensor_faults=mistakes)["sensor"] == "ia"


@pytest.mark.parametrize(
    "source",
    [
        {"supply_unbalance_percent": 1.5},
        *(
            {"sensor_faults": [{"fault": kind, "gain": 0.5}]}
            for kind in ("gain", "quiet", "reversed", "swapped")
        ),
    ],
)
def test_the_supply_and_the_clamps_name_no_fault(tmp_path, source):
    diagnosis = last(tmp_path, None, channels=0, currents=3, **source)
    assert (diagnosis["verdict"], diagnosis["severity"]) == ("unknown", "none")
    assert any("no vibration channel" in words for words in diagnosis["unchecked"])


def test_currents_alone_share_belief_between_the_gap_and_a_magnet(tmp_path):
    diagnosis = last(tmp_path, "demagnetisation", MAGNETS, channels=0, currents=3)
    assert (diagnosis["verdict"], diagnosis["severity"]) == ("unknown", "watch")
    assert diagnosis["beliefs"]["eccentricity"] == pytest.approx(diagnosis["beliefs"]["demagnetisation"])
    assert diagnosis["beliefs"]["eccentricity"] > 0.3


@pytest.mark.parametrize("fault", ["bearing_inner", "eccentricity", "stator_winding"])
def test_a_magnet_motor_on_a_cycle_is_quiet_until_its_fault_is_named(tmp_path, fault):
    motor = {"poles": 8, "slots": 48, "seed": 5, "severity": 1, "channels": 1, "rate_hz": 10_000}
    before, after = magnet_cycle(tmp_path, fault, sound_s=30, faulty_s=10, **motor)
    assert not before
    assert [name for name, kind in after.items() if kind == "fault"] == [fault]


def test_noise_beside_a_quiet_pole_order_is_no_eccentricity(tmp_path):
    diagnoses = replay_simulated(tmp_path, 10, MAGNETS | {"slots": 12}, rate_hz=6400, noise_g=0.06)[0]
    assert not named(diagnoses) and diagnoses[-1]["severity"] == "none"


def test_currents_alone_are_enough_to_train_and_evaluate(tmp_path):
    lines = ["path,label,take"]
    for label in ("healthy", "stator_winding"):
        for take in range(2):
            stream, block = simulate(6, label, channels=0, currents=3, rate_hz=2000, seed=take)
            write_recording(tmp_path / f"{label}{take}.npz", block.signal, stream, ppr=1, **block.extras)
            lines.append(f"{label}{take}.npz,{label},{take}")
    (tmp_path / "all.csv").write_text("\n".join(lines))
    scores = json.loads(invoke("evaluate", tmp_path / "all.csv", "--hold-out", "take", "--jobs", 1, "--json"))
    assert scores["right_verdict_rate"] > 0.8


@pytest.mark.usefixtures("shared")
def test_real_shorts_are_named_with_their_phase(tmp_path):
    rows = [
        row
        for row in manifest("itsc-currents")
        if row["path"].endswith(
            ("1_B0_C0_2.flac", "B1_C0_2.flac", "B2_C0_2.flac", "C1_2.flac", "C3_2.flac", "HLT_2.flac")
        )
    ]
    model = currents_baseline(tmp_path, [row for row in manifest("itsc-currents") if row not in rows])
    for options, least_percent in (((), 20), (("--model", model), 10)):
        for row, faults in shorted_windings(*options, rows=rows):
            expected = [("stator_winding", row["phase"])] * (int(row["shorted_percent"]) >= least_percent)
            assert list(faults) == expected, row["path"]


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize("angle", [0, 2, 4])
def test_a_change_of_supply_unbalance_is_no_short_even_with_a_baseline(tmp_path, angle):
    rows = manifest("itsc-currents")
    sound, rate_hz = soundfile.read(rows[-1]["path"])
    soundfile.write(
        tmp_path / "supply.wav", with_backward_current(sound, 0.1 * np.exp(1j * angle)), rate_hz, "FLOAT"
    )
    diagnoses = replay(tmp_path / "supply.wav", *CURRENTS, "--model", currents_baseline(tmp_path, rows))[0]
    assert not named(diagnoses) and diagnoses[-1]["verdict"] != "healthy"


def test_currents_name_their_faults_though_the_speed_is_wrong_or_only_a_range(tmp_path):
    source = {"rate_hz": 6400, "currents": 3, "tach": False}
    short = replay_simulated(
        tmp_path, 5, MAINS, "--rpm", 1000, faults=[{"fault": "stator_winding"}], **source
    )
    assert short[0][-1]["verdict"] == "stator_winding"
    assert any("contradicts" in words for words in short[0][-1]["unchecked"])
    bars = replay_simulated(
        tmp_path, 5, MAINS, "--rpm", "900-1800", channels=0, faults=[{"fault": "broken_bar"}], **source
    )
    assert bars[0][-1]["verdict"] == "broken_bar"


def test_clamps_with_large_and_unequal_offsets_are_still_read():
    stream, block = simulate(
        3, "stator_winding", bench={"rpm": 1470, "motor": MAINS}, currents=3, rate_hz=6400
    )
    currents = block.signal[-3:] + block.signal[-1].std() * np.array([[100], [0], [-100]])
    diagnoses = rotorwatch.diagnose(
        currents, rate_hz=stream.rate_hz, rpm=1470, currents=[0, 1, 2], motor=MAINS
    )
    assert diagnoses[-1]["verdict"] == "stator_winding"


def test_a_filter_in_time_leaves_the_currents_their_evidence():
    stream, block = simulate(1, rate_hz=6400, channels=1, currents=3)
    window = Windower.for_bench(stream, Bench(), 15).push(block)[0]
    setup = bench_setup(Bench(stages={"filter": "high-pass"}), stream)
    filtered = highpass.restore(setup, {}).apply(Observation(window, stream.channels, np.ones(4, bool)))
    assert (filtered.window.signal != window.signal).any(axis=1).tolist() == [True, False, False, False]
