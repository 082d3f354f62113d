import tomllib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from rotorwatch.configs.errors import UserError
from rotorwatch.service.cli import cli
from support.commands import invoke
from support.daq import StandIn
from support.simulated import save_wav, simulate, simulated_bench


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def init(*arguments, answers=""):
        result = CliRunner().invoke(cli, ["init", *map(str, arguments)], answers, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return tomllib.loads(Path("bench.toml").read_text(encoding="utf-8")), result.stderr

    return init


@pytest.fixture
def daq():
    with StandIn(simulated_bench(channels=2, bench={"ppr": 2}), real_time=False) as daq:
        yield daq


def test_answers_give_a_daq_bench_that_passes_check_and_wrong_ones_are_asked_again(init, daq):
    table, asked = init("--server", daq.address, answers="ai0,ai9\nai0, 1\nmuch\n100\nai2\n2\n6205\n")
    assert "Found Dev1 (NI 9234)" in asked and "'ai9' does not name one input" in asked
    assert [sensor["channel"] for sensor in table["source"]["sensors"]] == ["Dev1/ai0", "Dev1/ai1"]
    assert (table["source"]["tach"], table["ppr"], table["bearing"]) == ("Dev1/ai2", 2, "6205")
    assert "1470.0 rpm from the tach" in invoke("check", "bench.toml", "--seconds", 1)


def test_options_alone_are_enough_and_the_device_gives_the_rest(init):
    with StandIn(np.zeros(9), devices={"rack": "cDAQ-9178", "slow": "NI 9230", "volts": "NI 9215"}) as daq:
        options = (
            "--channels slow/ai0,volts/ai3 --sensitivity-mv-per-g 10.2 --currents 3,4 --current-scale 20"
        )
        table, asked = init("--server", daq.address, *options.split(), "--rpm", "800-3700", "--name", 'a "b"')
    assert "?" not in asked
    assert (table["name"], table["rpm"], table["source"]["rate_hz"]) == ('a "b"', "800-3700", 12_800)
    assert table["source"]["sensors"] == [
        {"channel": "slow/ai0", "sensitivity_mv_per_g": 10.2},
        {"channel": "volts/ai3", "sensitivity_mv_per_g": 10.2, "excitation_ma": 0},
        {"channel": "volts/ai0", "quantity": "current", "scale": 20},
        {"channel": "volts/ai1", "quantity": "current", "scale": 20},
    ]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--no-questions", "with --channels"),
        ("--channels 0", "with --sensitivity-mv-per-g"),
        ("--channels 0 --sensitivity-mv-per-g 100", "with --rpm"),
        ("--channels 0 --sensitivity-mv-per-g 100 --tach 0", "used 2 times"),
    ],
)
def test_what_is_lacking_or_wrong_is_named_and_nothing_is_written(init, daq, options, remedy):
    with pytest.raises(UserError, match=remedy):
        init("--server", daq.address, *options.split())
    assert not Path("bench.toml").exists()


def test_a_recording_is_asked_only_what_it_does_not_say(init):
    save_wav("möt or.wav", 2)
    table, asked = init("möt or.wav", "--bearing", 6205, "--scale", 1, answers="1470\n")
    assert asked.count("?") == 1
    source = {"kind": "replay", "files": ["möt or.wav"]}
    assert table == {"bearing": "6205", "scale": 1, "rpm": 1470, "source": source}
    assert "Nothing is wrong" in invoke("check", "bench.toml", "--seconds", 1)
    with pytest.raises(UserError, match="exists"):
        init("möt or.wav", "--rpm", 1470)


def test_a_bare_array_needs_its_rate_and_may_hold_a_tach(init):
    np.save("motor.npy", simulate(2)[1].frames())
    table, _ = init("motor.npy", answers="25600\n1\n1\n\n\n")
    del table["source"]
    assert table == {"rate_hz": 25_600, "scale": 1, "tach": "1", "ppr": 1}
