"""What `train`, `retrain` and `evaluate` share."""

import click

from .options import SIGNAL, SPEED
from .values import FILE

TRAINING = ("recipe", "bearing", "rules", *SPEED, "turns", *SIGNAL)

manifests_argument = click.argument("manifests", nargs=-1, required=True, type=FILE, metavar="MANIFEST...")
insist_option = click.option(
    "--insist", is_flag=True, help="Train on `healthy` recordings even if they show a bearing defect."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 256), metavar="N", help="Processes.  [default: all cores, for long work]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, whose workers see the same paths."
)
