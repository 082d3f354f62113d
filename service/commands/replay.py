"""`rotorwatch replay`."""

import logging
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...configs.errors import UserError
from ..terminal import print_json, print_text, progress
from .benchfile import overruled, typed
from .options import SIGNAL, SPEED, config_option, with_bench
from .values import FILE

if TYPE_CHECKING:
    from ...configs.bench import Bench
    from ..offline.replay import Replay, Step, Take

log = logging.getLogger(__name__)


@click.command("replay")
@click.argument("files", nargs=-1, type=FILE, metavar="FILE...")
@config_option
@with_bench("model", "bearing", "rules", *SPEED, "turns", *SIGNAL)
@click.option("--manifest", type=FILE, help="Replay this manifest's rows in order; its labels are the truth.")
@click.option(
    "--fault-at",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="The machine is healthy until then, and faulty after: gives false alarms and time to detect.",
)
@click.option(
    "--healthy", is_flag=True, help="The machine is healthy throughout: gives false alarms an hour."
)
@click.option("--real-time", is_flag=True, help="Go no faster than the signal was recorded.")
@click.option("--all", "every_window", is_flag=True, help="Show every window, not only the changes.")
@click.option(
    "--why",
    type=click.IntRange(min=0),
    metavar="SEQUENCE",
    help="Stop at this window, counted from 0, and show each rule that fired beside its limits.",
)
@click.option("--jsonl", is_flag=True, help="Write each diagnosis and alarm as a line of JSON.")
@click.option("--json", "as_json", is_flag=True, help="Write only the summary, as JSON.")
def command(
    bench: "Bench",
    files: tuple[Path, ...],
    manifest: Path | None,
    fault_at: float | None,
    healthy: bool,
    real_time: bool,
    every_window: bool,
    why: int | None,
    jsonl: bool,
    as_json: bool,
) -> None:
    """Diagnose recordings as the daemon would, alarms included.

    Several files are consecutive recordings of one machine. With no --model, the expert rules decide.
    An alarm's capture needs no options.
    """
    from ...acquisition.sheet import is_sheet
    from ..commissioning.hints import quality_hints
    from ..offline.replay import Replay
    from ..offline.tally import Tally
    from ..offline.transcript import Transcript, summary_lines

    jsonl = jsonl and not overruled("jsonl", by="as_json")
    as_json = as_json and not overruled("as_json", by="jsonl")
    healthy = healthy and not overruled("healthy", by="fault_at")
    fault_at = None if overruled("fault_at", by="healthy") else fault_at
    files = () if overruled("files", by="manifest") else files
    manifest = None if files and not typed("manifest") else manifest
    if jsonl and as_json:
        raise UserError("Choose --jsonl for every message, or --json for the summary")
    if fault_at is not None and (healthy or math.isnan(fault_at)):
        raise UserError("Give --fault-at a number of seconds, or use --healthy, but not both")
    if manifest is None and (listing := next(filter(is_sheet, files), None)):
        if len(files) > 1:
            raise UserError(f"{listing} is a manifest, not a recording: replay it by itself")
        manifest, files = files[0], ()
    takes = takes_of(bench, files, manifest)
    if why is not None:
        _explain(Replay(takes, bench), why, as_json or jsonl)
        return
    tally = Tally(math.inf if healthy else fault_at)
    transcript = Transcript(every_window=every_window or real_time)
    steps = _with_tach_hint(Replay(takes, bench, two_cores=not real_time).steps())
    if real_time:
        steps = _paced(steps)
    elif sys.stderr.isatty() and not (jsonl and sys.stdout.isatty()):  # A bar would wrap the lines of JSON.
        steps = _with_bar(steps, len(takes))
    for step in steps:
        tally.add(step)
        if jsonl:
            for message in (step.diagnosis, *step.alarms):
                print_json(message)
        elif not as_json:
            for line in transcript.lines(step):
                print_text(line)
    if as_json:
        print_json(tally.summary())
    elif not jsonl or manifest or healthy or fault_at is not None:
        for line in ("", *summary_lines(tally.summary())):
            print_text(line, stderr=jsonl)
    for hint in quality_hints(tally.summary()["quality"]):
        log.warning("%s.", hint)


def _explain(replay: "Replay", sequence: int, as_json: bool) -> None:
    from ..offline.transcript import why_lines

    steps = replay.steps()
    if (step := next((step for step in steps if step.diagnosis["sequence"] == sequence), None)) is None:
        raise UserError(f"There is no window {sequence}: `replay --jsonl` gives each window's sequence")
    explanation = replay.explain()
    steps.close()
    rules = explanation.rules if explanation else ()
    if as_json:
        print_json({"diagnosis": step.diagnosis, "rules": [asdict(rule) for rule in rules]})
    else:
        for line in why_lines(step, rules):
            print_text(line)


def takes_of(bench: "Bench", files: tuple[Path, ...], manifest: Path | None) -> list["Take"]:
    from ..offline.replay import Take

    if manifest and files:
        raise UserError("Give either files or --manifest, not both")
    if manifest:
        from ...acquisition.manifest import read_manifest

        return [
            Take(entry.path, entry.apply(bench), entry.label, entry.started)
            for entry in read_manifest(manifest)
        ]
    if not files and bench.source and bench.source.kind == "replay":
        files = bench.source.files
    if not files:
        raise UserError("Name the recordings to replay, or a manifest of them with --manifest")
    return [Take(path, bench) for path in files]


def _with_tach_hint(steps: Iterator["Step"]) -> Iterator["Step"]:
    """Voice any doubt about the first steady speed that a tach gives."""
    from ..commissioning.hints import tach_hint

    for step in steps:
        yield step
        found = step.diagnosis
        if found["speed_source"] == "tach" and found["state"] == "steady" and found["speed_rpm"]:
            if hint := tach_hint(step.take.bench, found["speed_rpm"]):
                log.warning("%s.", hint)
            break
    yield from steps


def _paced(steps: Iterator["Step"]) -> Iterator["Step"]:
    from ...acquisition.pacing import Pacer

    pacer = None
    for step in steps:
        pacer = pacer or Pacer(step.diagnosis["rate_hz"])
        pacer.wait(step.diagnosis["samples"])
        yield step


def _with_bar(steps: Iterator["Step"], takes: int) -> Iterator["Step"]:
    with progress() as bars:
        task = bars.add_task("Replaying", total=takes)
        for step in steps:
            bars.update(task, completed=step.progress)
            yield step
