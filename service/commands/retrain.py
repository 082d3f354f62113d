"""`rotorwatch retrain`."""

from pathlib import Path

import click

from ...configs.errors import UserError
from ..terminal import print_text
from .batch import insist_option, jobs_option
from .reach import Daemon, with_daemon
from .values import FILE

WORSE = 1


@click.command("retrain")
@click.argument("manifests", metavar="[MANIFEST]...", nargs=-1, type=FILE)
@click.option("--endpoint", metavar="ENDPOINT", help="The daemon's.  [default: tcp://127.0.0.1:5570]")
@click.option("--bench", metavar="NAME", help="Which bench, by name or by position from 0, as +2.")
@insist_option
@jobs_option
@with_daemon
def command(
    daemon: Daemon, manifests: tuple[Path, ...], bench: str | None, insist: bool, jobs: int | None
) -> None:
    """Train a running bench's model again.

    It trains with the bench's settings on the running model's recordings, those labelled on the page, and
    any MANIFEST. Run it on the daemon's computer. It loads the new model, or exits with 1 if that is worse.
    """
    from ...configs.bench import Bench
    from ...configs.load import validate
    from ...models.modelfile import dump_model, parse_model, save_model
    from ..offline.retraining import retrain
    from ..offline.tables import print_tables
    from ..offline.workers import open_workers

    control = daemon.control()
    # No name holds a plus sign.
    statuses = {f"+{position}": status for position, status in enumerate(control.status())}
    bench = statuses[bench]["bench"] if bench in statuses else bench
    now = control.running(bench)
    [coverage] = (status["coverage"] for status in statuses.values() if bench in (None, status["bench"]))
    running, labelled = now["model"] and parse_model(now["model"]), Path(now["manifest"])
    with open_workers(jobs, None) as workers:
        result = retrain(
            validate(Bench, now["bench"]),
            now["rules"],
            running,
            labelled,
            manifests,
            workers,
            coverage=coverage,
            insist=insist,
        )
    out = labelled.with_name(f"{labelled.stem}-{result.model.hash:.12}.model")
    save_model(result.model, out)
    print_tables([result.verdicts])
    print_text("The new model was trained on these recordings, so they can show a loss but prove no gain.")
    print_text(f"Wrote {out}")
    if result.losses:
        for line in ("The running model stays, as the new one is worse:", *result.losses):
            print_text(line)
        raise SystemExit(WORSE)
    if control.running(bench)["model"] != now["model"]:
        raise UserError("Another model was loaded meanwhile: run this again, to compare with that one")
    print_text(f"Now running model {control.load_model(bench, dump_model(result.model)):.12}")
