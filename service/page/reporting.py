"""Writing a report in a process of its own.

Plotly and the report's copies of its script would add some 70 MB to the page's process for good.
"""

import json
import subprocess
import sys
from pathlib import Path

from ...configs.bench import Bench
from ...configs.errors import UserError
from ..messages import MotorRecord

LONGEST_S = 120
_REFUSED = 2


def of_motor(folder: Path, record: MotorRecord) -> bytes:
    return _written({"folder": str(folder), "motor": record})


def of_span(folder: Path, bench: Bench, span: tuple[float, float]) -> bytes:
    return _written(
        {
            "folder": str(folder),
            "bench": bench.model_dump(mode="json", exclude_unset=True),
            "name": bench.name,
            "span": span,
        }
    )


def _written(request: dict[str, object]) -> bytes:
    # A process that `multiprocessing` supervises may not start others by it.
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(
            command, input=json.dumps(request).encode(), capture_output=True, timeout=LONGEST_S, check=False
        )
    except subprocess.TimeoutExpired:
        raise UserError(
            f"The report took over {LONGEST_S} s: choose a shorter span, or use `rotorwatch report`"
        ) from None
    if done.returncode == _REFUSED:
        raise UserError(done.stdout.decode())
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace"))
    return done.stdout


def _main() -> None:
    from ..monitor.history import HistoryReader
    from ..report.page import render_report
    from ..report.stored import motor_report, span_report

    request = json.load(sys.stdin)
    history = HistoryReader(Path(request["folder"]))
    try:
        if "motor" in request:
            report = motor_report(history, request["motor"])
        else:
            start, end = request["span"]
            report = span_report(history, request["name"], start, end, Bench.model_validate(request["bench"]))
        text, status = render_report(report), 0
    except UserError as error:
        text, status = str(error), _REFUSED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.exit(status)


if __name__ == "__main__":
    _main()
