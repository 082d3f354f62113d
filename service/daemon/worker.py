"""The worker process: it diagnoses the windows that the hub gives it. All state comes with each window."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from functools import lru_cache

import msgspec
import numpy as np
import zmq

from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.load import validate
from ...models.default.selfbaseline import POINTS
from ...models.modelfile import dump_model, parse_model
from ...processing.signals import Stream, Window
from ..diagnosis import BenchDiagnoser, expert_model
from ..keys import Key
from ..monitor import waterfall
from ..packing import pack_memory, unpack_memory
from ..sockets import connect
from ..tutor import BaselineTutor
from .plan import Plan
from .protocol import (
    MALFORMED,
    RELEASE,
    Diagnose,
    Done,
    Failed,
    OtherRelease,
    Ping,
    Prepare,
    Ready,
    Spectrum,
    ToWorker,
    encode,
)
from .pulse import Pulse

READY_MS = 250
TRIAL_RPM = 1800.0

log = logging.getLogger(__name__)

_Diagnosers = dict[str, tuple[BenchDiagnoser, Stream]]
_parse_model = lru_cache(maxsize=4)(parse_model)  # Benches often share a model.


def main(plan: Plan, pulse: Pulse) -> None:
    work(plan.endpoints.local.work, plan.key, pulse.beat)


def work(address: str, key: Key | None, beat: Callable[..., bool]) -> None:
    """Serve the hub at `address` for as long as `beat` (see `Pulse.beat`) says to."""
    diagnosers: _Diagnosers = {}
    logged: set[type] = set()
    decode = msgspec.msgpack.Decoder(ToWorker).decode
    with zmq.Context() as context, connect(context, zmq.DEALER, address, key, backlog=8) as socket:

        def send(answer: Ready | Done | Spectrum | Failed) -> None:
            with contextlib.suppress(zmq.Again):
                socket.send(encode(answer), zmq.NOBLOCK, copy=False)

        send(Ready(RELEASE))
        while beat():
            if not socket.poll(READY_MS):
                send(Ready(RELEASE))
                continue
            try:
                job = decode(socket.recv(copy=False).buffer)
            except MALFORMED as error:
                raise UserError(
                    f"Cannot read the hub's message ({error}): run one version on all hosts"
                ) from None
            if isinstance(job, OtherRelease):
                raise UserError(
                    f"The daemon is release {job.release}, and this worker is {RELEASE}: "
                    "install one release on all hosts, and start the daemon again"
                )
            beat(slow=isinstance(job, Prepare))
            if not isinstance(job, Ping):
                for answer in _answers(job, diagnosers, logged):
                    send(answer)


def _answers(
    job: Prepare | Diagnose, diagnosers: _Diagnosers, logged: set[type]
) -> Iterator[Done | Spectrum | Failed]:
    try:
        if isinstance(job, Prepare):
            yield _prepare(job, diagnosers)
            return
        diagnoser, stream = diagnosers[job.bench]
        window, memory = job.window.unpack(), unpack_memory(job.memory)
        learned = memory.get(POINTS)
        diagnosis = diagnoser.diagnose(window, memory, job.sequence, time=job.time, learn=job.learn)
        follows = job.with_spectrum and waterfall.has_orders(window, stream, diagnosis)
        coverage = None if memory.get(POINTS) is learned else diagnoser.baseline.coverage(memory)
        yield Done(job.job, diagnosis, pack_memory(memory), follows, coverage)
        if follows:
            yield Spectrum(job.job, job.bench, waterfall.measure(window, stream, diagnosis))
    except UserError as error:
        yield Failed(job.job, str(error))
    except Exception as error:  # One window must not take the worker from every bench.
        if type(error) not in logged:  # It may come again with every window, for months.
            logged.add(type(error))
            log.exception("A job failed")
        yield Failed(job.job, f"{type(error).__name__}: {error}")


def _prepare(job: Prepare, diagnosers: _Diagnosers) -> Done:
    bench, memory = validate(Bench, job.bench), unpack_memory(job.memory)
    model = _parse_model(job.model) if job.model is not None else expert_model(bench, job.stream, job.rules)
    if job.accepts:
        model = BaselineTutor(model).accepted(memory)
    if model.setup.turns != job.turns:
        raise UserError(
            f"The model takes windows of {model.setup.turns} turns, and the bench cuts {job.turns}: "
            "name it in the bench file, and start the daemon again"
        )
    if job.is_trial and not job.accepts and bench.bearing and not model.setup.bearings:
        raise UserError(
            "The model was trained without the bench's bearings, so it cannot tell their faults apart: "
            "train it with --config and the bench file, or use `rotorwatch retrain`"
        )
    diagnoser = BenchDiagnoser(bench, job.stream, model)
    trial = diagnoser.diagnose(_trial_window(job.stream, job.turns), {}, 0)
    diagnosers[bench.name] = diagnoser, job.stream
    coverage, trained = diagnoser.baseline.coverage(memory), bool(model.provenance.windows)
    return Done(job.job, trial, b"", False, coverage, trained, dump_model(model) if job.accepts else None)


def _trial_window(stream: Stream, turns: int) -> Window:
    """A tone in noise, to show that a model runs and to pay for its lazy imports before a real window."""
    edges = np.linspace(0, turns * 60 / TRIAL_RPM * stream.rate_hz, turns + 1)
    signal = np.random.default_rng(0).normal(0, 0.1, (len(stream.channels), round(edges[-1])))
    signal += 0.1 * np.sin(3 * np.pi * np.arange(signal.shape[1]) / edges[1])  # Bare noise is not diagnosed.
    return Window(
        0, signal.astype(np.float32), stream.rate_hz, turns, TRIAL_RPM, "stated", edges, after_gap=True
    )
