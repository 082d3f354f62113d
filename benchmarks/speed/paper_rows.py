"""The speed of the papers' recipes and of the continuous rule base, beside stock libraries.

The first paper's rows run on a simulated motor in four states, in 400 windows of 6000 samples.
"""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import desdeo_brb
import numpy as np
import pywt
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rotorwatch.acquisition.simulator.motor import Simulator
from rotorwatch.configs.channels import accelerometers
from rotorwatch.configs.recipes import Setup, Stages, choose_stages
from rotorwatch.models.brb.estimators import ContinuousRuleBase
from rotorwatch.models.brb.rulebase import RuleBase
from rotorwatch.models.brb.stage import RuleClassifier
from rotorwatch.models.contracts import HEALTHY, Examples
from rotorwatch.models.model import Model, fit_model, fit_path
from rotorwatch.processing.signals import Floats, Samples, Window
from rotorwatch.service.offline.windows import cut_samples
from tests.support.papers import observed
from tests.support.simulated import simulated_bench

from .rows import Row, cpu_seconds, interleaved, speedup

LABELS = ("bearing_inner", "eccentricity", HEALTHY, "stator_winding")
RATE_HZ, RPM, TURNS, SAMPLES, WINDOWS_A_LABEL = 20_000, 3000, 15, 6000, 100
TARGETS = np.repeat(np.arange(len(LABELS)), WINDOWS_A_LABEL)
ITERATIONS = 100


def _setup(recipe: str, rate_hz: int) -> Setup:
    return Setup(
        stages=choose_stages(recipe, Stages()), rate_hz=rate_hz, channels=accelerometers("ch0"), turns=TURNS
    )


def _windows(label: str, rate_hz: int = RATE_HZ, samples: int = SAMPLES) -> list[Window]:
    # This much noise makes the states overlap, so that training has something to work at.
    bench = simulated_bench(label, bench={"rpm": RPM}, rate_hz=rate_hz, noise_g=0.3, seed=LABELS.index(label))
    simulator = Simulator(bench)
    return list(
        cut_samples([simulator.block(0, samples * WINDOWS_A_LABEL)], simulator.stream, bench, samples)
    )


@cache
def trained() -> tuple[Model, list[Window], Floats]:
    """A `pca-dbrb` model, its training windows and their features."""
    path = fit_path(_setup("pca-dbrb", RATE_HZ))
    windows = [window for label in LABELS for window in _windows(label)]
    features = np.array([path.measure(observed(window), {}) for window in windows])
    labels = np.array(LABELS)[TARGETS]
    examples = Examples(features, path.extractor.names, labels, TARGETS, TARGETS)
    return fit_model(path, examples), windows, features


def _components() -> Floats:
    model, _, features = trained()
    assert model.reduction is not None
    return model.reduction.transform(features)


def _desdeo(base: RuleBase, references: list[Floats]) -> desdeo_brb.BRBModel:
    """The same rules in desdeo-brb, at these reference points."""
    grades, rules = np.arange(float(len(LABELS))), len(base.beliefs)
    rule_base = desdeo_brb.RuleBase(
        precedent_referential_values=references,
        consequent_referential_values=grades,
        belief_degrees=base.beliefs,
        rule_weights=base.rule_weights / base.rule_weights.sum(),
        attribute_weights=np.tile(base.antecedents.attribute_weights, (rules, 1)),
        rule_antecedent_indices=np.array(list(product(*(range(len(points)) for points in references)))),
    )
    return desdeo_brb.BRBModel(references, grades, rule_base=rule_base)


def _stock_features(signal: Samples) -> Floats:
    approximation, *details = pywt.wavedec(signal.astype(np.float64), "db3", level=3)
    threshold = np.median(np.abs(details[-1])) / 0.6744897501960817 * np.sqrt(2 * np.log(len(signal)))
    x = pywt.waverec([approximation, *(pywt.threshold(level, threshold, "soft") for level in details)], "db3")
    x -= x.mean()
    size = np.abs(x)
    mean, rms, peak, root = size.mean(), np.sqrt(np.mean(x**2)), size.max(), np.sqrt(size).mean() ** 2
    levels = [mean, rms, peak, np.ptp(x), x.var(), x.std(), root]
    moments = [stats.skew(x), stats.kurtosis(x, fisher=False)]
    return np.array([*levels, *moments, peak / rms, rms / mean, peak / mean, peak / root])


def pca_dbrb_row() -> Row:
    """One window from signal to beliefs."""
    model, windows, features = trained()
    assert isinstance(model.classifier, RuleClassifier)
    base = model.classifier.base
    pipeline = make_pipeline(StandardScaler(), PCA(3, svd_solver="full")).fit(features)
    cuts = [points[1:-1] for points in base.antecedents.references]
    peer = _desdeo(base, [np.arange(len(inner) + 1.0) for inner in cuts])
    trust = base.antecedents.trust.reshape(base.antecedents.counts - 1)

    def ours(window: Window) -> Floats:
        return model.judge(model.path.measure(observed(window), {}), {}).beliefs

    def stock(window: Window) -> Floats:
        components = pipeline.transform(_stock_features(window.signal[0])[None])[0]
        cell = tuple(map(np.digitize, components, cuts))
        beliefs: Floats = peer.predict(np.array([cell], float)).combined_belief_degrees[0] * trust[cell]
        return beliefs

    for window, row in zip(windows, features, strict=True):
        np.testing.assert_allclose(row, _stock_features(window.signal[0]), rtol=1e-4, atol=1e-6)
        np.testing.assert_allclose(ours(window), stock(window), atol=1e-8)

    # Many different windows, so that neither side's branches are learned by heart.
    some = windows[::10]
    ours_s, stock_s = interleaved(lambda: list(map(ours, some)), lambda: list(map(stock, some)))
    work = "`pca-dbrb`, one 6000-sample window, signal to beliefs"
    return speedup(
        work, ours_s / len(some), "PyWavelets, SciPy, scikit-learn, desdeo-brb", stock_s / len(some), 8
    )


def _cross_entropy(beliefs: Floats) -> float:
    return float(-np.log(beliefs[np.arange(len(TARGETS)), TARGETS] + 1e-12).mean())


def _train(inputs: Floats) -> RuleBase:
    return ContinuousRuleBase(objective="cross-entropy", max_iter=ITERATIONS).fit(inputs, TARGETS).rule_base_


def training_row() -> Row:
    """Our time includes finding the reference points, which desdeo-brb is given.

    desdeo-brb minimises cross-entropy only through `fit_custom`, by finite differences, where its JAX backend
    is the slower. So that backend is timed on its quick path, `fit`, which has exact gradients of a squared
    error and compiles them on each call. We must beat the faster of the two in time, and the better in
    cross-entropy.
    """
    inputs = _components()
    base = _train(inputs)
    options = {"maxiter": ITERATIONS}

    def loss(peer: desdeo_brb.BRBModel) -> float:
        return _cross_entropy(peer.predict(inputs).combined_belief_degrees)

    blank = partial(desdeo_brb.BRBModel, base.antecedents.references, np.arange(float(len(LABELS))))
    on_numpy, on_jax = blank(), blank(backend="jax")
    blank(backend="jax").fit(inputs, TARGETS * 1.0, optimizer_options={"maxiter": 1})  # Starts JAX up.
    ours = partial(_train, inputs)
    times = [cpu_seconds(ours, 10)]
    numpy_s = cpu_seconds(lambda: on_numpy.fit_custom(loss, optimizer_options=options))
    times.append(cpu_seconds(ours, 10))
    jax_s = cpu_seconds(lambda: on_jax.fit(inputs, TARGETS * 1.0, optimizer_options=options))
    times.append(cpu_seconds(ours, 10))

    our_loss, peer_loss = loss(_desdeo(base, base.antecedents.references)), min(loss(on_numpy), loss(on_jax))
    np.testing.assert_allclose(_cross_entropy(base.infer(inputs)), our_loss, rtol=1e-6)
    work = f"Continuous rule base, {len(base.beliefs)} rules, 4 classes, 400 rows: training"
    row = speedup(work, statistics.median(times), "desdeo-brb", min(numpy_s, jax_s), 20)
    return replace(
        row,
        ours=f"{row.ours}, loss {our_loss:.4f}",
        beside=f"desdeo-brb: NumPy {numpy_s:.3g} s, JAX {jax_s:.3g} s, best loss {peer_loss:.4f}",
        target=f"{row.target} at no worse loss",
        met=row.met and our_loss <= peer_loss,
    )


def inference_row(count: int) -> Row:
    inputs = _components()
    base = _train(inputs)
    peer = _desdeo(base, base.antecedents.references)
    batch = np.random.default_rng(0).uniform(inputs.min(axis=0), inputs.max(axis=0), (count, 3))
    # desdeo-brb adds 1e-12 to the sum of the activations, which shows where only light rules fire.
    np.testing.assert_allclose(base.infer(batch), peer.predict(batch).combined_belief_degrees, atol=1e-4)
    ours_s, peer_s = interleaved(lambda: base.infer(batch), lambda: peer.predict(batch))
    work = f"Continuous rule base: inference on {count:,} row{'s' * (count > 1)}"
    return speedup(work, ours_s, "desdeo-brb", peer_s, 3)


def cda_svm_row() -> Row:
    """The GA filter and the 18 parameters, on the second paper's window at its rate."""
    rate_hz, samples = 50_000, 4096
    healthy, faulty = (_windows(label, rate_hz, samples) for label in (HEALTHY, "bearing_inner"))
    path = fit_path(_setup("cda-svm", rate_hz), healthy)
    (ours_s,) = interleaved(lambda: path.measure(observed(faulty[0]), {}))
    work = "`cda-svm`, GA filter and parameters of one 4096-sample window at 50 kHz"
    return speedup(work, ours_s, "real time", samples / rate_hz, 1)


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    yield pca_dbrb_row()
    yield training_row()
    yield inference_row(1)
    yield inference_row(10_000)
    yield cda_svm_row()
