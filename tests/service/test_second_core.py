"""A replay on two cores gives just what one core does."""

from concurrent.futures import Future
from itertools import islice
from multiprocessing import active_children

import pytest
import soundfile

from rotorwatch.configs.bench import Bench
from rotorwatch.configs.errors import UserError
from rotorwatch.service.diagnosis import BenchDiagnoser
from rotorwatch.service.offline import secondcore
from rotorwatch.service.offline.replay import Replay, Take
from rotorwatch.service.offline.windows import cut_turns
from support.simulated import simulate

BENCH = Bench(rpm=3000, bearing="6205", scale=1)


@pytest.fixture(autouse=True)
def hand_over_at_once(monkeypatch):
    monkeypatch.setattr(secondcore, "PAYING_WINDOWS", 5)
    monkeypatch.setattr(secondcore, "MOST_BATCH_WINDOWS", 3)
    monkeypatch.setattr(Future, "done", lambda future: True)
    monkeypatch.setattr("os.cpu_count", lambda: 2)


@pytest.mark.parametrize("slot_bytes", [secondcore.SLOT_BYTES, 200_000], ids=["roomy", "overfull"])
def test_messages_are_the_same_through_a_fault_a_dropout_and_a_second_file(tmp_path, monkeypatch, slot_bytes):
    monkeypatch.setattr(secondcore, "SLOT_BYTES", slot_bytes)
    faults = [{"fault": "bearing_outer", "start_s": 12}]
    stream, block = simulate(20, bench={"rpm": 3000, "bearing": "6205"}, channels=2, faults=faults)
    second = round(stream.rate_hz)
    block.signal[:, 4 * second : 5 * second] = block.signal[1, 7 * second : 9 * second] = 0
    soundfile.write(tmp_path / "long.wav", block.signal.T, second, "FLOAT")
    soundfile.write(tmp_path / "short.wav", block.signal.T[-second:], second, "FLOAT")
    takes = [Take(tmp_path / name, BENCH) for name in ("long.wav", "short.wav")]

    helpers, told = set(), []
    for step in Replay(takes, BENCH, two_cores=True).steps():
        helpers.update(active_children())
        told.append((step.diagnosis, step.alarms))
    assert told == [(step.diagnosis, step.alarms) for step in Replay(takes, BENCH).steps()]
    assert {diagnosis["quality"] for diagnosis, _ in told} >= {"ok", "degraded", "flat"}
    assert told[-1][0]["verdict"] == "bearing_outer"
    assert any(not helper.is_alive() for helper in helpers)


def test_windows_before_a_damaged_part_are_all_given():
    stream, block = simulate(6, bench={"rpm": 3000})

    def damaged():
        yield from islice(cut_turns([block], stream, BENCH, 15), 12)
        raise UserError("damaged")

    measured = secondcore.measure_ahead(BenchDiagnoser(BENCH, stream, None).measurer, damaged(), {}, 10**9)
    assert len(list(islice(measured, 12))) == 12
    with pytest.raises(UserError, match="damaged"):
        next(measured)
