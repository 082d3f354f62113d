"""The speed table. It needs the `benchmarks` extra, a git checkout and a quiet machine."""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # As the command sets it, and before NumPy reads it.

import argparse
import importlib
import platform
import tempfile
from pathlib import Path

TARGETS = ("load", "replay", "default", "tracked", "paper", "daemon", "profile")
PARTS = (*TARGETS, "command", "chore", "api", "reader", "page")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=TARGETS, help=f"default: {' '.join(TARGETS)}"
    )
    parser.add_argument("--quick", action="store_true", help="shorter runs")
    options = parser.parse_args()
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Ours | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            rows = importlib.import_module(f".{part}_rows", __package__).rows
            for row in rows(Path(folder), options.quick):
                print(row, flush=True)


if __name__ == "__main__":
    main()
