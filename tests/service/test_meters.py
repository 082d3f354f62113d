"""Currents, torque and temperature as sensors: their values, their wiring and their limits."""

import json

import pytest
from click.testing import CliRunner

from rotorwatch.processing.condition import assess
from rotorwatch.processing.windower import Windower
from rotorwatch.service.cli import cli
from rotorwatch.service.monitor.alarms import AlarmBoard
from rotorwatch.service.monitor.series import measure, unpack
from support.diagnoses import diagnosis
from support.simulated import simulate, simulated_bench

METERS = {"rate_hz": 5000, "currents": 3, "torque_nm": 20, "temperature": True}


def last_condition(seconds=2, **source):
    bench, (stream, block), memory = simulated_bench(**source), simulate(seconds, **source), {}
    return [
        assess(w, memory, stream, bench.limits) for w in Windower.for_bench(stream, bench, 15).push(block)
    ][-1]


def test_each_meter_publishes_its_value_and_unit():
    sensors = last_condition(**METERS).sensors
    assert [sensor.unit for sensor in sensors] == ["g", "A", "A", "A", "N·m", "°C"]
    assert [sensor.value for sensor in sensors[1:]] == pytest.approx([10, 10, 10, 20, 20], rel=0.02)


@pytest.mark.parametrize(
    ("fault", "status", "remedy"),
    [
        ("reversed", "reversed", "turn the clamp round"),
        ("swapped", "swapped", "Swap two"),
        ("quiet", "dead", "Close the clamp"),
        ("gain", "unequal_gain", "range and scale"),
    ],
)
def test_check_says_which_clamp_is_wrong_and_how(tmp_path, fault, status, remedy):
    (tmp_path / "bench.toml").write_text(
        '[source]\nkind = "simulator"\nreal_time = false\ncurrents = 3\n'
        f'sensor_faults = [{{ fault = "{fault}", channel = 2 }}]'
    )
    result = CliRunner().invoke(cli, ["check", str(tmp_path / "bench.toml"), "--seconds", "1.5", "--json"])
    assert result.exit_code == 1 and remedy in result.stdout
    assert [s["status"] for s in json.loads(result.stdout)["benches"][0]["sensors"]] == [
        "ok",
        "ok",
        status,
        "ok",
    ]


@pytest.mark.parametrize(
    ("source", "quality"),
    [
        ({"channels": 0}, "no_current"),
        ({"channels": 0, "tach": False}, "stopped"),
        ({"channels": 0, "speed": [[0, 3000], [3, 1000]]}, "stopped"),
        ({"channels": 1}, "degraded"),
        ({"channels": 1, "speed": [[0, 3000], [3, 1000]]}, "ok"),
    ],
)
def test_no_current_is_a_stop_or_a_coast_unless_the_shaft_holds_its_speed(source, quality):
    off = [{"fault": "quiet", "channel": source["channels"] + phase} for phase in range(3)]
    assert last_condition(currents=3, rate_hz=5000, sensor_faults=off, **source).quality == quality


def test_a_silent_tach_is_lost_while_current_flows():
    assert (
        last_condition(channels=0, currents=3, sensor_faults=[{"fault": "tach_lost"}]).quality == "tach_lost"
    )


def test_meters_are_trended_and_alarm_at_their_limits():
    limits = {"level:temperature": {"warning": 15, "danger": 90}, "level:torque": {"danger": 18}}
    board = AlarmBoard(simulated_bench(bench={"alarms": {"override": limits}}))
    window = diagnosis(sensors=[vars(sensor) for sensor in last_condition(**METERS).sensors])
    alarms = [alarm for _ in range(10) for alarm in board.push(window)]
    assert {a["name"]: a["level"] for a in alarms} == {
        "level:temperature": "warning",
        "level:torque": "danger",
    }
    assert sorted(board.of_motor()) == ["level:temperature", "level:torque"]
    layout, row = measure(window)
    trend = dict(zip(layout.series, unpack([row], len(layout.series))[0], strict=True))
    assert (trend["current:ib"], trend["torque:torque"]) == pytest.approx((10, 20), rel=0.02)


def test_a_thermometer_alone_allows_no_diagnosis():
    condition = last_condition(temperature=True, sensor_faults=[{"fault": "flat"}])
    assert condition.quality == "flat" and not condition.usable.any()
