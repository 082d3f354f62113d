"""Checking benches before they are left to run: their devices, rate, sensors, tach and model."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from ...acquisition.daq.sharing import ChassisMap, line_groups, naming, task_groups
from ...acquisition.opening import open_shared
from ...acquisition.source import SharedSource, SourceLost
from ...configs.bench import Bench
from ...configs.errors import UserError
from ...configs.sources import DaqSettings
from ...models.model import Model
from ...models.modelfile import load_model
from ...processing.signals import Stream
from ..diagnosis import BenchDiagnoser, warn_of_unused_settings
from ..terminal import progress
from .findings import Findings, ModelFit
from .survey import READ_S, StreamCheck

MIN_WINDOWS = 2
MAX_EXTRA_S = 30
"""How much longer a slow shaft is read, to fill `MIN_WINDOWS`."""


def check_benches(benches: Sequence[Bench], seconds: float) -> list[Findings]:
    """Everything that can be checked is, whatever else is wrong. All sources are open at once."""
    checks = {bench.name: _BenchCheck(bench) for bench in benches}
    _list_devices(list(checks.values()))
    chassis = ChassisMap()
    for group in line_groups(benches, chassis).values():
        _check_lines([checks[bench.name] for bench in group])
    with ExitStack() as sources, progress() as bars:
        readings = {}
        for group in task_groups(benches, chassis):
            members = [checks[bench.name] for bench in group]
            for member in members:
                member.findings.shares_task_with = [
                    bench.name for bench in group if bench is not member.bench
                ]
            with _blamed_on(members):
                model = members[0].model
                source = open_shared(group, rate_hz=model.setup.rate_hz if model else None)
                sources.enter_context(closing(source))
                readings[bars.add_task("", total=1)] = _read(source, members, seconds)
        while readings:  # In turns, so that no device overruns while another is read.
            for bar, reading in list(readings.items()):
                if step := next(reading, None):
                    bars.update(bar, description=step[0], completed=step[1])
                else:
                    del readings[bar]
    for check in checks.values():
        check.check_model()
    return [check.findings for check in checks.values()]


class _BenchCheck:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        fit = ModelFit(str(bench.model) if bench.model else None)
        self.findings = Findings(bench.name, bench.source.kind if bench.source else None, fit)
        self.model: Model | None = None
        self._stream: Stream | None = None
        try:
            self.model = load_model(bench.model) if bench.model else None
        except UserError as error:
            fit.fits = False
            self.findings.add(error)

    def start_survey(self, stream: Stream) -> StreamCheck:
        bench, self._stream = self.bench, stream
        self.findings.rate_hz = stream.rate_hz
        asked_hz = (bench.source.rate_hz or bench.rate_hz) if isinstance(bench.source, DaqSettings) else None
        if asked_hz and not math.isclose(asked_hz, stream.rate_hz, rel_tol=1e-6):
            self.findings.notes.append(
                f"The DAQ cannot sample at {asked_hz:g} Hz. Its true rate is used everywhere"
            )
        with naming(bench, 1 + len(self.findings.shares_task_with)):
            return StreamCheck(bench, stream, self.model.setup if self.model else None)

    def conclude(self, survey: StreamCheck) -> None:
        findings = self.findings
        survey.finish()
        findings.speed_rpm, findings.speed_source = survey.speed_rpm, survey.speed_source
        findings.state, findings.windows, findings.sensors = survey.state, survey.windows, survey.sensors()
        findings.notes += survey.notes()
        for problem in survey.problems():
            findings.add(problem)
        if survey.gaps and isinstance(self.bench.source, DaqSettings):
            findings.add("The DAQ overran while it was read: check its cable, or lower rate_hz")

    def check_model(self) -> None:
        """Build the diagnoser as a worker would."""
        fit, model = self.findings.model, self.model
        if self._stream is None or fit.fits is False:
            return
        if model:
            fit.hash, fit.labels = model.hash, tuple(model.labels)
            warn_of_unused_settings(self.bench, model.setup)
        elif not self.bench.bearing:
            self.findings.notes.append(
                "With no model and no bearing, bearing faults cannot be named: set bearing"
            )
        fit.fits = False
        with _blamed_on([self]):
            BenchDiagnoser(self.bench, self._stream, model)
            fit.fits = True


@contextmanager
def _blamed_on(checks: Sequence[_BenchCheck]) -> Iterator[None]:
    try:
        yield
    except (UserError, SourceLost) as error:
        for check in checks:
            check.findings.add(error)


def _list_devices(checks: Sequence[_BenchCheck]) -> None:
    by_server: dict[str | None, list[Findings]] = {}
    for check in checks:
        if isinstance(check.bench.source, DaqSettings):
            by_server.setdefault(check.bench.source.server, []).append(check.findings)
    for server, all_findings in by_server.items():
        from ...acquisition.daq.driver import list_devices

        with suppress(UserError, SourceLost):  # Opening the source will say what is wrong.
            devices = list_devices(server)
            for findings in all_findings:
                findings.devices = devices


def _check_lines(checks: Sequence[_BenchCheck]) -> None:
    """Set the output lines low under their watchdog. They are never raised."""
    from ...acquisition.daq.lines import OutputLines

    with _blamed_on(checks), closing(OutputLines([check.bench for check in checks])) as lines:
        for check in checks:
            check.findings.output = check.bench.output.line if check.bench.output else None
            check.findings.notes += [lines.doubt] if lines.doubt else []


def _read(source: SharedSource, checks: Sequence[_BenchCheck], seconds: float) -> Iterator[tuple[str, float]]:
    """Check a source's benches. After each block, yields what is happening and the share that is done."""
    with _blamed_on(checks):
        surveys = [check.start_survey(stream) for check, stream in zip(checks, source.streams, strict=True)]
        rate_hz = source.streams[0].rate_hz
        wanted = max(round(seconds * rate_hz), 1)
        while True:
            enough = all(survey.windows >= MIN_WINDOWS for survey in surveys)
            left = wanted + (0 if enough else round(MAX_EXTRA_S * rate_hz)) - surveys[0].samples
            if left <= 0 or not (blocks := source.read_each(min(round(READ_S * rate_hz), left))):
                break
            if "settling" in blocks[0].flags:
                yield "Sensors settling", 0
                continue
            for survey, block in zip(surveys, blocks, strict=True):
                survey.push(block)
            yield "Reading", surveys[0].samples / wanted
        for check, survey in zip(checks, surveys, strict=True):
            check.conclude(survey)
