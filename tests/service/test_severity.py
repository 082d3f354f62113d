"""How bad, how soon, and the baseline that learns itself."""

import json
from pathlib import Path

import numpy as np
import pytest

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.configs.errors import UserError
from rotorwatch.models import growth
from rotorwatch.models.modelfile import load_model
from support.commands import invoke
from support.cycles import at_3000_rpm, duty_cycle, healthy_ottawa, trip_delay_s, watch
from support.daemon import Daemon
from support.lives import femto_lives, ims_life
from support.recordings import manifest, replay, write_manifest
from support.simulated import simulate, simulated_bench


def run(bench, seconds):
    steps = list(watch(bench, seconds))
    return [diagnosis for _, diagnosis, _ in steps], [alarm for *_, alarms in steps for alarm in alarms]


def slow(**source):
    return simulated_bench(bench={"rpm": 1470, "bearing": "6205"}, rate_hz=8000, **source)


def test_a_baseline_is_usable_after_ten_seconds_and_never_says_healthy():
    diagnoses, alarms = run(slow(), 14)
    assert [each["baseline"]["state"] for each in diagnoses[15:19]] == ["learning"] * 2 + ["learned"] * 2
    assert {(each["verdict"], each["severity"]) for each in diagnoses} == {("unknown", "none")}
    assert (diagnoses[0]["health_index"], alarms) == (None, [])
    assert 0 <= diagnoses[-1]["health_index"] < 0.2


def test_nothing_is_learned_while_a_fault_shows_or_its_alarm_stands():
    diagnoses, alarms = run(slow(faults=[{"fault": "bearing_outer", "end_s": 6}]), 22)
    cleared = next(alarm["sequence"] for alarm in alarms if alarm["change"] == "cleared")
    assert {each["baseline"]["state"] for each in diagnoses[: cleared + 1]} == {"held"}
    assert diagnoses[-1]["baseline"]["state"] == "learning"
    assert {alarm["level"] for alarm in alarms} == {"warning"}


def test_slow_damage_is_not_absorbed_and_its_growth_is_told():
    diagnoses, alarms = run(slow(faults=[{"fault": "unbalance", "start_s": 25, "ramp_s": 80}]), 100)
    danger = next(alarm["sequence"] for alarm in alarms if alarm["level"] == "danger")
    assert alarms[0]["level"] == "warning"
    assert diagnoses[danger]["health_index"] >= 1 > diagnoses[alarms[0]["sequence"]]["health_index"] > 0.3
    assert any(each["growth"] and each["growth"]["left_s"] for each in diagnoses[:danger])
    assert diagnoses[danger]["growth"]["per_hour"] > 0


def test_a_fault_does_not_seem_to_heal_at_a_speed_with_no_baseline():
    fault = {"fault": "bearing_outer", "start_s": 12, "end_s": 28, "severity": 2}
    diagnoses, _ = run(slow(speed=[[0, 1470], [18, 1470], [20, 2200]], faults=[fault]), 36)
    compared = [each for each in diagnoses if each["departure"] is not None][-3:]
    beyond = [each for each in diagnoses[compared[-1]["sequence"] + 1 :] if each["verdict"] != "unknown"]
    assert len(beyond) > 10
    assert {each["severity"] for each in (compared[-1], *beyond)} == {"danger"}
    assert (diagnoses[-1]["verdict"], diagnoses[-1]["severity"]) == ("unknown", "none")


@pytest.mark.parametrize(("start_s", "tach"), [(11.01, True), (11.12, False), (11.25, True)])
def test_sudden_damage_is_danger_after_one_whole_window(start_s, tach):
    assert 0 < trip_delay_s(start_s, tach=tach) <= 0.61


@pytest.mark.parametrize("peak_g", [1, 40])
def test_single_knocks_are_never_danger_and_do_not_blunt_the_baseline(peak_g):
    knocks = [{"at_s": 2, "count": 15, "every_s": 2.03, "peak_g": peak_g}]
    diagnoses, alarms = run(at_3000_rpm(knocks=knocks, rises=[{"start_s": 34, "factor": 4}]), 35)
    assert "danger" not in [each["severity"] for each in diagnoses[:112]]
    assert alarms[-1]["level"] == "danger"


def test_absolute_limits_need_no_baseline():
    bench = simulated_bench("unbalance", bench={"rpm": 1470, "limits": {"power_kw": 55}}, rate_hz=8000)
    assert run(bench, 2)[0][-1]["severity"] == "danger"
    assert run(slow(faults=[{"fault": "bearing_outer", "severity": 60}]), 2)[0][-1]["severity"] == "danger"


def test_a_duty_cycle_with_warm_up_and_a_resonance_raises_nothing():
    diagnoses, alarms = run(duty_cycle(), 150)
    assert alarms == []
    assert diagnoses[-1]["baseline"]["points"] >= 3


def follow(levels, step_s):
    memory = {}
    return [growth.follow(memory, level, level, 1, 1e9 + step_s * at) for at, level in enumerate(levels)]


def test_growth_runs_by_the_recordings_clock_and_its_range_holds_a_straight_line():
    changes = follow(np.r_[np.zeros(50), np.linspace(0, 1, 201)].tolist(), 600)
    assert changes[100] is None
    change = changes[200]
    assert (change.since, change.per_hour) == (pytest.approx(1e9 + 600 * 101, abs=2), pytest.approx(0.03))
    assert change.left_s[0] < 50 * 600 < change.left_s[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_level_that_has_stopped_growing_gives_no_time_left(seed):
    levels = np.r_[np.linspace(0, 0.6, 50), np.random.default_rng(seed).normal(0.6, 0.05, 400)]
    assert not any(change.left_s for change in follow(levels.tolist(), 1)[250:])


def test_growth_ends_after_a_repair():
    assert follow([0.8] * 500 + [0.05] * 60, 1)[-1] is None


@pytest.mark.usefixtures("shared")
def test_real_lives_reach_danger_in_time(tmp_path):
    for life in femto_lives(("2_2", "3_1")):  # The first starts to wear while its baseline is learned.
        assert 1.5 < life.rms_ratio(life.danger) < 5
    rows = manifest("ims-life")
    life = ims_life(
        write_manifest(tmp_path / "life.csv", rows[:24] + rows[268:280] + rows[280:472:12] + rows[472:])
    )
    assert 520 <= life.snapshot(life.first_alarm) <= 560
    assert 690 <= life.snapshot(life.danger) <= 970
    assert all(alarm["active"] and alarm["change"] != "eased" for alarm in life.alarms)
    assert life.diagnoses[life.danger["sequence"]]["growth"]["for_s"] > 86_400


@pytest.mark.usefixtures("shared")
def test_a_real_duty_cycle_raises_no_fault_and_no_danger():
    rows = healthy_ottawa()[::2]
    options = ("--bearing", "6205", "--rpm", "800-3700", "--scale", rows[0]["scale"])
    _, alarms = replay(*(row["path"] for row in rows), *options)
    assert not [alarm for alarm in alarms if alarm["kind"] == "fault" or alarm["level"] == "danger"]


def test_a_daemons_baseline_outlasts_its_hub_is_accepted_and_is_reset(tmp_path):
    bench = 'rpm = 1470\n[source]\nkind = "simulator"\nreal_time = false\nrate_hz = 8000\nduration_s = 1e6'
    with Daemon(tmp_path, bench) as daemon:

        def status():
            return daemon.control.status()[0]

        def baseline(*options):
            return json.loads(invoke("baseline", daemon.endpoint, "--json", *options))

        learned = daemon.wait_for(lambda: [point for point in status()["coverage"] if point["fixed"]])
        assert "1470 to 1470 rpm, fixed" in invoke("baseline", daemon.endpoint)
        assert status()["verdict"] == "unknown"
        daemon.control.stop()
        daemon.wait_for_exit()
        heard = len(daemon.heard("diagnosis"))
        daemon.start().wait_for_diagnoses()
        assert daemon.heard("diagnosis")[heard]["baseline"]["state"] == "learned"
        assert list(baseline().values()) == [learned]

        saved = baseline("--accept")
        assert load_model(Path(saved["path"])).hash == saved["model"]
        daemon.wait_for(lambda: status()["verdict"] == "healthy")
        assert status()["coverage"][0]["seconds"] is None
        with pytest.raises(UserError, match="none to accept"):
            baseline("--accept")

        baseline("--reset")
        heard = len(daemon.heard("diagnosis"))
        daemon.wait_for(
            lambda: any(d["baseline"]["state"] == "learning" for d in daemon.heard("diagnosis")[heard:])
        )
        assert status()["verdict"] == "unknown"
        assert not list(daemon.data.glob("loaded-*"))


def test_a_daemon_that_replays_tells_growth_by_the_recordings_clock(tmp_path):
    for day, fault in enumerate(("healthy", "bearing_outer", "bearing_outer")):
        stream, block = simulate(4, fault, rate_hz=8000, tach=False)
        write_recording(tmp_path / f"{day}.npz", block.signal, stream, started=1e9 + day * 86_400)
    source = '[source]\nkind = "replay"\nreal_time = false\nfiles = ["0.npz", "1.npz", "2.npz"]'
    with Daemon(tmp_path, f'rpm = 1470\nbearing = "6205"\n{source}') as daemon:
        daemon.wait_for_exit()
    change = daemon.heard("diagnosis")[-1]["growth"]
    assert (change["since"], change["for_s"]) == pytest.approx((1e9 + 86_400, 86_404), abs=3)
