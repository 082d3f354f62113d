"""`rotorwatch train`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..terminal import print_json, print_text
from .batch import TRAINING, insist_option, jobs_option, manifests_argument, scheduler_option
from .options import config_option, with_bench
from .values import FILE, check_output

if TYPE_CHECKING:
    from ...configs.bench import Bench


@click.command("train")
@manifests_argument
@click.option("--out", type=FILE, required=True, metavar="MODEL", help="The model file to write.")
@config_option
@with_bench(*TRAINING)
@insist_option
@jobs_option
@scheduler_option
@click.option("--json", "as_json", is_flag=True, help="Describe the model as JSON.")
def command(
    bench: "Bench",
    manifests: tuple[Path, ...],
    out: Path,
    insist: bool,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Train a model on labelled recordings.

    Healthy ones alone are enough for a baseline.
    """
    from ...models.modelfile import MAGIC
    from ..offline.batch import train
    from ..offline.description import describe_model, model_lines

    check_output(out, MAGIC, "a model")
    model = train(manifests, out=out, insist=insist, config=bench, jobs=jobs, scheduler=scheduler)
    if as_json:
        print_json({"path": str(out), **describe_model(model), "notes": model.provenance.notes})
    else:
        for line in (f"Wrote {out}", *model_lines(model)):
            print_text(line)
