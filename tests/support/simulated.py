"""Simulated benches for tests and benchmarks."""

import soundfile

from rotorwatch.acquisition.simulator.motor import Simulator
from rotorwatch.configs.bench import Bench


def simulated_bench(fault=None, *, bench=None, **source):
    """A bench on a simulator that does not wait. `bench` holds top-level keys; the rest go in `[source]`."""
    faults = [] if fault in (None, "healthy") else [{"fault": fault}]
    source = {"kind": "simulator", "real_time": False, "faults": faults, **source}
    return Bench.model_validate({**(bench or {}), "source": source})


def simulate(seconds, fault=None, *, bench=None, **source):
    """The stream, and its first `seconds` as one block."""
    simulator = Simulator(simulated_bench(fault, bench=bench, **source))
    return simulator.stream, simulator.block(0, round(seconds * simulator.stream.rate_hz))


def save_wav(path, seconds, fault=None, **source):
    """Simulate into a WAV in g, without the tach, and give its path."""
    stream, block = simulate(seconds, fault, **source)
    soundfile.write(path, block.signal.T, int(stream.rate_hz), subtype="FLOAT")
    return path
