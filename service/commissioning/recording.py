"""Recording a bench for training."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ...acquisition.manifest import entries_so_far, normal_label
from ...acquisition.opening import open_source
from ...acquisition.recorder import Recorder
from ...acquisition.sheet import column_key
from ...acquisition.source import SourceLost
from ...acquisition.spool import rescue, rescuer
from ...configs.atomic import require_replaceable
from ...configs.bench import Bench, SignalOptions
from ...configs.errors import UserError
from ...models.contracts import UNKNOWN
from ..interrupts import stop_requests
from .survey import StreamCheck, read_stretch

MAX_TEXT = 200
_TAKEN_COLUMNS = ("path", "group", "recorded", "speed_rpm", "ppr", *SignalOptions.model_fields)

log = logging.getLogger(__name__)


def row_columns(label: str, group: str | None, tags: Iterable[str]) -> dict[str, str]:
    """The manifest's cells from a label, a group and tags written as `KEY=VALUE`."""
    columns = {"label": normal_label(label)} | ({"group": group.strip()} if group else {})
    if columns["label"] == UNKNOWN:
        raise UserError(
            f'The label {UNKNOWN!r} is the verdict for no answer: give another, or --label "" for none yet'
        )
    for tag in tags:
        name, equals, value = tag.partition("=")
        if not equals or not (key := column_key(name)):
            raise UserError(f"--tag {tag!r} has no name or no value: write it like load=50")
        if key in columns or key in _TAKEN_COLUMNS:
            raise UserError(f"--tag {tag!r}: the column {key} is taken, so choose another name")
        columns[key] = value.strip()
    for key, value in columns.items():
        if len(value) > MAX_TEXT or not (key + value).isprintable():
            raise UserError(f"The {key[:40]!r} must be one line of at most {MAX_TEXT} characters: shorten it")
    return columns


def record(bench: Bench, manifest: Path, columns: dict[str, str], seconds: float) -> list[Path]:
    """Record so many seconds of signal, or until Ctrl-C. Whatever happens, what was read is kept."""
    entries_so_far(manifest)  # A manifest that could not take a row is refused before the recording.
    require_replaceable(manifest)
    rescue(manifest)
    try:
        source = open_source(bench)
    except SourceLost as error:
        raise UserError(str(error)) from None
    lost = None
    with stop_requests() as stops, closing(source), rescuer(manifest):
        samples = max(round(seconds * source.stream.rate_hz), 1)
        survey = StreamCheck(bench, source.stream)
        recorder = Recorder(manifest, columns, bench, source.stream)
        recorder.check_room(samples)
        try:
            for block in read_stretch(source, samples, lambda: bool(stops)):
                recorder.push(block)
                survey.push(block)
        except (SourceLost, UserError) as error:
            lost = error
        finally:
            paths = recorder.finish()
    kept = f"{survey.samples / source.stream.rate_hz:.5g} s"
    if not paths:
        raise UserError(f"Nothing was recorded. {lost or 'It ended before the first settled sample.'}")
    if lost:
        raise UserError(f"{lost}\nThe first {kept} are kept, and listed in {manifest}.")
    survey.finish()
    if survey.samples < samples:
        log.warning("Stopped early." if stops else "The source ended early.")
    if survey.gaps:
        log.warning("The signal had gaps (%d). Each stretch between them is a file of its own.", survey.gaps)
    for line in survey.problems() + survey.notes():
        log.warning("%s.", line)
    if not columns["label"]:
        log.warning("With no label, it is neither trained on nor scored until you give its row one.")
    log.info("Recorded %s of %r, and listed it in %s.", kept, columns["label"], manifest)
    return paths
