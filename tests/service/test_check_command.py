import json

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.service.cli import cli
from support.commands import invoke
from support.daq import StandIn
from support.simulated import simulate, simulated_bench

SIMULATOR = '[source]\nkind = "simulator"\nreal_time = false\n'


@pytest.fixture
def run(tmp_path):
    def run(bench, *options):
        (tmp_path / "bench.toml").write_text(bench, encoding="utf-8")
        arguments = ["check", str(tmp_path / "bench.toml"), "--seconds", "1.5", *options]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False)

    return run


@pytest.fixture
def check(run):
    def check(bench, status):
        result = run(bench, "--json")
        report = json.loads(result.stdout)
        assert (result.exit_code, report["ok"]) == (status, not status), report
        return report["benches"][0]

    return check


@pytest.fixture
def daq():
    with StandIn(simulated_bench(channels=2), real_time=False, coerce=True) as daq:
        yield daq


def test_a_sound_daq_bench(run, check, daq):
    bench = daq.toml(rate_hz=20_000, settle_s=0.2)
    found = check(bench, 0)
    (device,) = found["devices"]
    assert (device["name"], device["product"], device["inputs"]) == ("Dev1", "NI 9234", daq.inputs)
    assert (found["rate_hz"], found["speed_source"], found["model"]["fits"]) == (25_600, "tach", True)
    assert found["speed_rpm"] == pytest.approx(1470, abs=0.5)
    assert [sensor["status"] for sensor in found["sensors"]] == ["ok", "ok"]
    truth = simulate(2, channels=2)[1].signal.std(1)
    assert [sensor["rms_g"] for sensor in found["sensors"]] == pytest.approx(truth, rel=0.03)
    text = run(bench).stdout
    for expected in ("Dev1 (NI 9234): ai0, ai1", "25600 Hz", "20000 Hz", "1470.0 rpm", "Nothing is wrong"):
        assert expected in text
    assert not daq.tasks


def test_the_devices_own_flags_are_reported(check, daq):
    daq.flag("open", 1)
    found = check(daq.toml(), 1)
    assert [sensor["status"] for sensor in found["sensors"]] == ["ok", "open"]
    assert "Sensor ch1 is open" in found["problems"][0]


def test_a_wrong_channel_still_lists_the_right_ones(run, daq):
    result = run(daq.toml(tach="Dev2/ai0"))
    assert result.exit_code == 2
    assert "Dev1 (NI 9234)" in result.stdout
    assert "no such input" in result.stderr


def test_a_device_lost_while_reading_is_a_fault(check, daq):
    daq.fail(-88705)
    assert "is gone" in check(daq.toml(), 1)["problems"][0]


def test_a_tach_that_contradicts_the_stated_speed_points_to_ppr(check, daq):
    assert "set ppr" in check("rpm = 1470\nppr = 2\n" + daq.toml(), 1)["problems"][0]


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("flat", "is flat"),
        ("non_finite", "is non_finite"),
        ("clipped", "range_g"),
        ("tach_lost", "is silent"),
    ],
)
def test_a_bad_signal_is_a_fault(check, fault, problem):
    assert problem in check(SIMULATOR + f'sensor_faults = [{{fault = "{fault}"}}]', 1)["problems"][0]


@pytest.mark.parametrize(("speed_rpm", "status"), [(1470, 0), (0, 1)])
def test_a_dead_speed_channel_is_a_fault(check, tmp_path, speed_rpm, status):
    stream, block = simulate(2, channels=1)
    columns = np.c_[block.signal[0], np.full(block.samples, speed_rpm)]
    np.savetxt(tmp_path / "run.csv", columns, "%g", ",", header="shake,drive", comments="")
    bench = f'rate_hz = {stream.rate_hz}\nscale = 1\nspeed_channel = "drive"\n'
    found = check(bench + 'source = {kind = "replay", files = ["run.csv"], real_time = false}', status)
    assert ["no speed is known" in problem for problem in found["problems"]] == [True] * status


def test_a_stopped_machine_is_noted(check):
    found = check(SIMULATOR + "speed = [[0, 0]]", 0)
    assert (found["state"], found["speed_rpm"]) == ("stopped", None)
    assert any("is stopped" in note for note in found["notes"])


def test_a_slow_shaft_is_read_for_longer_and_a_short_signal_is_never_sound(check):
    assert check("rpm = 300\n" + SIMULATOR + "tach = false", 0)["windows"] == 2
    assert "shorter than one window" in check(SIMULATOR + "duration_s = 0.1", 1)["problems"][0]


def test_whether_the_model_fits(check, tmp_path):
    bench, manifest = tmp_path / "record.toml", tmp_path / "m.csv"
    for label, faults in (("healthy", ""), ("unbalance", 'faults = [{fault = "unbalance"}]')):
        bench.write_text(SIMULATOR + faults, encoding="utf-8")
        invoke("record", bench, "--label", label, "--seconds", 8, "--manifest", manifest)
    invoke("train", manifest, "--out", tmp_path / "m.model")
    model = check('model = "m.model"\n' + SIMULATOR, 0)["model"]
    assert model["fits"]
    assert {"healthy", "unbalance"} <= set(model["labels"])
    for name, keys, problem in (("m.model", "rate_hz = 20000", "25600 Hz"), ("absent", "", "absent")):
        found = check(f'model = "{name}"\n' + SIMULATOR + keys, 2)
        assert found["model"]["fits"] is False
        assert problem in found["problems"][0]
        assert found["sensors"][0]["status"] == "ok"


def test_every_bench_is_checked_unless_one_is_named(run):
    benches = SIMULATOR + '[[bench]]\nname = "a"\nsource.sensor_faults = [{fault = "flat"}]\n'
    benches += '[[bench]]\nname = "[b]"\n'
    result = run(benches, "--json")
    assert result.exit_code == 1
    assert [found["exit_status"] for found in json.loads(result.stdout)["benches"]] == [1, 0]
    result = run(benches, "--bench", "[b]")
    assert result.exit_code == 0
    assert "[b] (simulator)" in result.stdout
