"""Where a window's time goes: each step of a recipe, beside one FFT of the same window."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from scipy import fft

from rotorwatch.models.model import Model
from rotorwatch.models.modelfile import load_model
from rotorwatch.processing.signals import Memory, Window
from rotorwatch.service.diagnosis import BenchDiagnoser
from rotorwatch.service.offline.windows import cut_turns
from tests.support.papers import observed
from tests.support.simulated import simulate, simulated_bench

from .motors import MACHINE, train_model
from .paper_rows import trained
from .rows import Row, duration

SECONDS = 60


def _steps(diagnoser: BenchDiagnoser, memory: Memory, window: Window) -> Iterator[str]:
    """Does what `diagnose` does, and names each step as it ends."""
    model = diagnoser.model
    condition, seen = diagnoser.measurer.observe(window, memory)
    yield "the transform, levels and sensor checks"
    analysis = model.path.extractor.analyse(model.path.denoise(seen), memory)
    yield "whitening"
    _ = analysis.traces
    yield "envelopes against angle"
    _ = analysis.spectra
    yield "order spectra of 60 turns"
    _ = analysis.speed
    yield "refining the speed"
    features = model.path.extractor.measure(analysis)
    yield "reading the features off"
    diagnoser.conclude((window, condition, features), memory, 0, time=None, learn=True)
    yield "reduction, rules, severity and message"


def _paper_steps(model: Model, window: Window) -> Iterator[str]:
    seen = model.path.denoise(observed(window))
    yield "wavelet denoising"
    features = model.path.extractor.extract(seen, {})
    yield "13 features"
    model.judge(features, {})
    yield "PCA and rules"


def _profile(
    title: str, windows: Iterable[Window], steps: Callable[[Window], Iterator[str]]
) -> Iterator[Row]:
    times = defaultdict(list)
    for window in windows:
        started = time.perf_counter()
        fft.rfft(window.signal, fft.next_fast_len(window.samples, real=True))
        times["FFT"].append(time.perf_counter() - started)
        started = time.perf_counter()
        for step in steps(window):
            times[step].append(time.perf_counter() - started)
            started = time.perf_counter()
    fft_s = statistics.median(times.pop("FFT"))
    for step, seconds in times.items():
        step_s = statistics.median(seconds)
        yield Row(f"{title}: {step}", duration(step_s), f"one FFT: {duration(fft_s)}", step_s / fft_s)


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    for channels, rate_hz, tach in ((4, 51_200, True), (1, 51_200, False), (1, 20_000, False)):
        source = {"bench": MACHINE, "rate_hz": rate_hz, "channels": channels, "tach": tach}
        bench, (stream, block) = simulated_bench(**source), simulate(SECONDS, "bearing_outer", **source)
        model = load_model(train_model(folder / f"{channels}-{rate_hz}", rate_hz, channels))
        steps = partial(_steps, BenchDiagnoser(bench, stream, model), {})
        windows = cut_turns([block], stream, bench, model.setup.turns)
        yield from _profile(f"{channels} x {rate_hz / 1000:g} kHz", windows, steps)
    model, windows, _ = trained()
    yield from _profile("`pca-dbrb`", windows, partial(_paper_steps, model))
